"""The checks. Each keeps its code, its condition and its wording together."""
