"""Whether a loaded model runs code that neither its file nor the recorded versions pin down."""

import os
import pickle
import sys
from pathlib import Path
from types import FunctionType
from typing import Any

_PINNED = sys.stdlib_module_names | {
    *("numpy", "scipy", "pandas", "pyarrow", "sklearn", "_loss", "joblib"),
    *("xgboost", "lightgbm", "catboost", "woe_lib"),
}


class _Survey(pickle.Pickler):
    """Pickling visits every class and function that an object holds."""

    def reducer_override(self, obj: Any) -> Any:
        module = (obj if isinstance(obj, type | FunctionType) else type(obj)).__module__
        if module.partition(".")[0] not in _PINNED and not module.startswith("_cython"):
            raise pickle.PicklingError(module)
        return NotImplemented


def runs_outside_code(obj: Any) -> bool:
    """True also where it cannot be told."""
    if type(obj).__module__ == "woe_lib.models.formats.onnx":
        return False
    try:
        with Path(os.devnull).open("wb") as nowhere:
            _Survey(nowhere).dump(obj)
    except Exception:
        return True
    return False
