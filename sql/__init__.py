"""The views and the named reports, one query per file."""
