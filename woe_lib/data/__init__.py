"""Reading, encoding and validating the user's data."""
