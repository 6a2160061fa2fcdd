"""Supports XGBoost's boosters and their scikit-learn wrappers."""

from woe_lib.models.libraries import Library

LIBRARY = Library(
    modules=("xgboost",),
    distributions=("xgboost", "xgboost-cpu"),
    install="xgboost",
    extensions=(".json", ".ubj"),
    extra="xgboost",
    booster=True,
)
