"""Runs models in a Python of their own. docs/environments.md says how the parts fit."""
