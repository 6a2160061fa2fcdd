"""Reads, encodes and validates the user's data."""
