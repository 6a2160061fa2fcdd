"""Defines the remedies for a result that falls short. Findings print them, and tune tries them."""
