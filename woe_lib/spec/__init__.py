"""The spec: its file, and all its options."""
