"""The models, the lender and the faults of the drill."""
