"""Finds the modules whose code a loaded model holds. Models in our own Python use this too."""

from __future__ import annotations

import os
import pickle
import sys
from pathlib import Path
from types import FunctionType
from typing import Any


def modules_in(obj: Any) -> set[str] | None:
    """Returns the module of every class and function in `obj`, or None if that cannot be told."""
    modules = set()

    class Survey(pickle.Pickler):
        """Pickling visits every class and function that an object holds."""

        def reducer_override(self, part: Any) -> Any:
            modules.add((part if isinstance(part, (type, FunctionType)) else type(part)).__module__)
            return NotImplemented

    try:
        with Path(os.devnull).open("wb") as nowhere:
            Survey(nowhere).dump(obj)
    except Exception:
        return None
    return modules


def is_installed(module: str) -> bool:
    """Returns whether an imported module is part of Python or of an installed distribution."""
    file = Path(getattr(sys.modules.get(module), "__file__", None) or os.__file__)
    return "site-packages" in file.parts or Path(os.__file__).parent in file.parents
