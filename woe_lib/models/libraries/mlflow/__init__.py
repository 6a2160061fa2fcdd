"""Supports MLflow's model folders."""

from woe_lib.models.libraries import Library

LIBRARY = Library(
    modules=("mlflow",),
    distributions=("mlflow",),
    install="mlflow",
    extra="mlflow",
    runs_user_code=True,
)
