"""Giving columns their types, roles and codes."""
