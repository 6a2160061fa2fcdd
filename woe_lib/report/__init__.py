"""An audit's results, rendered for people."""
