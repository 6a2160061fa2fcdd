"""Defines the stages of an audit, from loading the model to publishing the results."""
