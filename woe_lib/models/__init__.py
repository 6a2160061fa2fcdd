"""Loads and trains models, and gives every kind of model one predict interface."""
