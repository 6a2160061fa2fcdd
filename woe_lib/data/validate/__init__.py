"""Holding the audit data to expectations."""
