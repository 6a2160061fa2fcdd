"""Supports statsmodels' fitted results."""

from woe_lib.models.libraries import Library

LIBRARY = Library(
    modules=("statsmodels",),
    distributions=("statsmodels", "patsy", "formulaic"),
    install="statsmodels",
    runs_user_code=True,
)
