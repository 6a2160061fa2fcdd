"""Holds the explanation methods and their fast engines."""
