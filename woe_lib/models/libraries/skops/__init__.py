"""Supports skops files, which hold scikit-learn's estimators."""

from woe_lib.models.libraries import Library

LIBRARY = Library(
    modules=("skops",),
    distributions=("skops",),
    install="skops",
    extensions=(".skops",),
    extra="skops",
)
