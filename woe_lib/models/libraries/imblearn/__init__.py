"""Supports imbalanced-learn's Pipelines and ensembles, which are called as scikit-learn's are."""

from woe_lib.models.libraries import Library

LIBRARY = Library(
    modules=("imblearn",),
    distributions=("imbalanced-learn", "scikit-learn"),
    install="imbalanced-learn",
)
