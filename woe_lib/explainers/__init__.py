"""Explanation methods and their fast engines."""
