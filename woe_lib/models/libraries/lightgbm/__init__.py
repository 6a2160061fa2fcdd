"""Supports LightGBM's boosters and their scikit-learn wrappers."""

from woe_lib.models.libraries import Library

LIBRARY = Library(
    modules=("lightgbm",),
    distributions=("lightgbm",),
    install="lightgbm",
    extensions=(".txt", ".lgb"),
    extra="lightgbm",
    booster=True,
)
