"""Holds the checks. Each keeps its finding code, its condition and its wording together."""
