"""Which code a loaded model runs: the libraries whose versions we record, and any other."""

import os
import pickle
import sys
from pathlib import Path
from types import FunctionType
from typing import Any

_ALWAYS = ("numpy", "pandas", "scipy")
# By module, the distributions that provide it or that it predicts with.
_LIBRARIES = {
    **dict.fromkeys(_ALWAYS, ()),
    "joblib": (),
    "woe_lib": (),
    "pyarrow": ("pyarrow",),
    "sklearn": ("scikit-learn",),
    "_loss": ("scikit-learn",),
    "xgboost": ("xgboost", "xgboost-cpu"),
    "lightgbm": ("lightgbm",),
    "catboost": ("catboost",),
    "imblearn": ("imbalanced-learn", "scikit-learn"),
    "statsmodels": ("statsmodels", "patsy", "formulaic"),
    "onnxruntime": ("onnxruntime",),
    "skops": ("skops",),
    "mlflow": ("mlflow",),
}
# These can look up the user's own functions by name, which pickling does not see.
_OPEN_ENDED = frozenset({"statsmodels", "mlflow"})


class _Survey(pickle.Pickler):
    """Pickling visits every class and function that an object holds."""

    modules: set[str]

    def reducer_override(self, obj: Any) -> Any:
        module = (obj if isinstance(obj, type | FunctionType) else type(obj)).__module__
        top = module.partition(".")[0]
        if top in _LIBRARIES:
            self.modules.add(top)
        elif top not in sys.stdlib_module_names and not top.startswith("_cython"):
            raise pickle.PicklingError(module)
        return NotImplemented


def runs_outside_code(obj: Any) -> bool:
    """Whether neither its file nor the recorded versions pin it down. True if it cannot be told."""
    modules = _modules(obj)
    return modules is None or not _OPEN_ENDED.isdisjoint(modules)


def libraries_of(obj: Any) -> list[str]:
    """The distributions that its predictions depend on. All of them if that cannot be told."""
    modules = _modules(obj)
    used = _LIBRARIES if modules is None else modules
    return sorted({*_ALWAYS, *(name for module in used for name in _LIBRARIES[module])})


def _modules(obj: Any) -> set[str] | None:
    """The libraries that `obj` is made of. None if it holds anything else."""
    if type(obj).__module__.startswith("woe_lib.models.libraries.onnx.files"):
        return {"onnxruntime"}
    try:
        with Path(os.devnull).open("wb") as nowhere:
            survey = _Survey(nowhere)
            survey.modules = set()
            survey.dump(obj)
    except Exception:
        return None
    return survey.modules
