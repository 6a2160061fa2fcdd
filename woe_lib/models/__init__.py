"""Loading, training and one predict interface over every kind of model."""
