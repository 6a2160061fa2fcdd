"""The ways to start work."""
