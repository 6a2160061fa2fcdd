"""Builds the spec that `woe init` writes, from what it finds in the data and the model."""
