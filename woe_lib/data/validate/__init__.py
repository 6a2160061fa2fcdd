"""Validates the audit data with Great Expectations."""
