"""Renders an audit's results as HTML, Markdown, charts and terminal text."""
