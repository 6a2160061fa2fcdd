"""Holds the statistics, which take arrays and return arrays."""
