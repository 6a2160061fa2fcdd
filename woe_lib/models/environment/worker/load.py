"""Loading the model and the user's code with the environment's own libraries."""

from __future__ import annotations

import os
import pickle
import sys
from functools import reduce
from importlib import import_module, machinery
from importlib.util import find_spec
from pathlib import Path
from types import FunctionType
from typing import Any


class _SourceOnly(machinery.SourceFileLoader):
    """Cached bytecode is trusted by time stamp and size, which a quick edit can leave unchanged."""

    def get_code(self, fullname: str) -> Any:
        return self.source_to_code(self.get_data(self.path), self.path)


def import_from(folders: list[str]) -> None:
    """Put the user's folders first on the path."""
    installed = tuple(sys.path)
    fresh = machinery.FileFinder.path_hook(
        (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES),
        (_SourceOnly, machinery.SOURCE_SUFFIXES),
    )

    def hook(path: str) -> Any:
        if not path.startswith(tuple(folders)) or path.startswith(installed):
            raise ImportError
        return fresh(path)

    sys.path_hooks.insert(0, hook)
    sys.path[:0] = folders


def named(reference: str) -> Any:
    module, _, name = reference.partition(":")
    return reduce(getattr, name.split("."), import_module(module))


def read(form: str, source: str) -> Any:
    """`form` is "python", one of the modules in `formats`, or "mlflow." and a flavour."""
    if form == "python":
        return named(source)
    if form == "pickled":
        if find_spec("joblib"):
            return import_module("joblib").load(source)
        return pickle.loads(Path(source).read_bytes())
    if form == "skops":
        skops = import_module("skops.io")
        return skops.load(source, trusted=skops.get_untrusted_types(file=source))
    if form == "catboost":
        return (
            import_module(form)
            .CatBoost()
            .load_model(source, "json" if source.lower().endswith(".json") else "cbm")
        )
    if form in ("xgboost", "lightgbm"):
        return import_module(form).Booster(model_file=source)
    return import_module(form).load_model(source)


class _Survey(pickle.Pickler):
    """Pickling visits every class and function that an object holds."""

    def reducer_override(self, obj: Any) -> Any:
        module = (obj if isinstance(obj, (type, FunctionType)) else type(obj)).__module__
        file = Path(getattr(sys.modules.get(module), "__file__", None) or os.__file__)
        if "site-packages" not in file.parts and Path(os.__file__).parent not in file.parents:
            raise pickle.PicklingError(module)
        return NotImplemented


def runs_outside_code(obj: Any) -> bool:
    """Whether it holds code that is not installed, which no version pins. True if in doubt."""
    try:
        with Path(os.devnull).open("wb") as nowhere:
            _Survey(nowhere).dump(obj)
    except Exception:
        return True
    return False


def save(obj: Any, path: str) -> None:
    """A model that cloudpickle loaded may hold functions that only it can save."""
    Path(path).write_bytes(sys.modules.get("cloudpickle", pickle).dumps(obj))
