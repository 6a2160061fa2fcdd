"""Gives columns their types, roles and numeric codes."""
