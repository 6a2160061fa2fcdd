"""Weighs hypotheses about named features, with the statistics in `stats`."""
