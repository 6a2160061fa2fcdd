"""Holds the code that runs in the model's Python.

It keeps to Python 3.8, imports only its own modules, and needs no library but the model's.
"""
