"""Supports scikit-learn's estimators, and the joblib and pickle files of any Python model."""

from woe_lib.models.libraries import Library

LIBRARY = Library(
    modules=("sklearn", "_loss"),
    distributions=("scikit-learn",),
    install="scikit-learn",
    extensions=(".joblib", ".pkl", ".pickle", ".sav"),
)
