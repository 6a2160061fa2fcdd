"""Searches for a steadier model, where no change to the spec makes reasons survive refits."""
