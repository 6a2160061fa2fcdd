"""Implements the stages of an audit, and the order in which they run."""
