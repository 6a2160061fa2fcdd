"""Loads the model and the user's code with the environment's own libraries."""

from __future__ import annotations

import pickle
import runpy
import sys
from functools import reduce
from importlib import import_module, machinery
from pathlib import Path
from typing import Any


class _SourceOnly(machinery.SourceFileLoader):
    """Ignores cached bytecode, whose time stamp and size a quick edit can leave unchanged."""

    def get_code(self, fullname: str) -> Any:
        return self.source_to_code(self.get_data(self.path), self.path)


def import_from(folders: list[str]) -> None:
    """Puts the user's folders first on the import path."""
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
    """Imports and returns the object that `module:name` names."""
    module, _, name = reference.partition(":")
    return reduce(getattr, name.split("."), import_module(module))


def read(form: str, source: str) -> Any:
    """Loads a model. `form` is "python", "mlflow." and a flavour, or a library's `files.py`."""
    if form == "python":
        return named(source)
    if form.startswith("mlflow."):
        return import_module(form).load_model(source)
    return runpy.run_path(form)["read"](Path(source))


def save(obj: Any, path: str) -> None:
    """Pickles `obj`, with cloudpickle if that is loaded: only it can save some functions."""
    Path(path).write_bytes(sys.modules.get("cloudpickle", pickle).dumps(obj))
