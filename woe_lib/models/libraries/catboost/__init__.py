"""Supports CatBoost's models."""

from woe_lib.models.libraries import Library

LIBRARY = Library(
    modules=("catboost",),
    distributions=("catboost",),
    install="catboost",
    extensions=(".cbm",),
    extra="catboost",
    booster=True,
)
