"""The cures for a hypothesis that falls short. Findings print them, and `woe tune` tries them."""
