"""Generated data and small helpers that several test files share."""
