"""Searches for the change to a spec that makes its hypotheses pass."""
