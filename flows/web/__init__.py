"""Serves the web app: the portfolio, an audit, one row, a comparison and the sign-off."""
