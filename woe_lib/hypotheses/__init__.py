"""Hypotheses over named features, weighed with the statistics of `stats`."""
