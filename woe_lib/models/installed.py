"""The installed versions that an audit's numbers can depend on."""

import platform
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, version

_DISTRIBUTIONS = (
    "woe-audit",
    "lime",
    "shap",
    "numpy",
    "scipy",
    "pandas",
    "pyarrow",
    "numba",
    "scikit-learn",
    "great-expectations",
    "xgboost",
    "xgboost-cpu",
    "lightgbm",
    "catboost",
    "onnxruntime",
    "imbalanced-learn",
    "statsmodels",
    "patsy",
    "formulaic",
    "skops",
    "mlflow",
)


@cache
def versions() -> dict[str, str]:
    found = {"python": platform.python_version()}
    for name in _DISTRIBUTIONS:
        with suppress(PackageNotFoundError):
            found[name] = version(name)
    return found
