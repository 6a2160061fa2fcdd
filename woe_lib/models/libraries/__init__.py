"""The last step of a model, with one module per library."""

from importlib import import_module
from typing import Any

from woe_lib.models.estimator import Estimator

BOOSTER_LIBRARIES = ("xgboost", "lightgbm", "catboost")


def library_of(obj: Any) -> str:
    return type(obj).__module__.partition(".")[0]


def wrap(obj: Any) -> Estimator:
    """`obj` behind its library's module. Any other library's is called as scikit-learn is."""
    name = library_of(obj) if library_of(obj) in (*BOOSTER_LIBRARIES, "statsmodels") else "scikit"
    estimator: Estimator = import_module(f"{__name__}.{name}").wrap(obj)
    return estimator
