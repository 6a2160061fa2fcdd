"""Defines the spec and all its options, and reads it from its file."""
