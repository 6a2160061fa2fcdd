"""Represents the tree ensembles of several libraries as one set of arrays."""
