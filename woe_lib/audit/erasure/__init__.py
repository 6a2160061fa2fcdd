"""Removes people from a store: one who asks for it, or all those of an audit that is too old."""
