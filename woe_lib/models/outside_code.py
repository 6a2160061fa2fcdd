"""Decides whether a model's file and the recorded library versions pin down what it predicts."""

import sys
from collections.abc import Mapping
from typing import Any

from woe_lib.models.environment.worker.survey import modules_in
from woe_lib.models.libraries import libraries, library_with

_ALWAYS_USED = ("numpy", "pandas", "scipy")
_NO_VERSION_NEEDED = (*_ALWAYS_USED, "joblib", "woe_lib")


def runs_outside_code(modules: Mapping[str, bool] | None) -> bool:
    """Returns whether a model runs code that no recorded version pins down. In doubt, it does.

    `modules` are those whose code it holds, each with whether its version is recorded.
    """
    if modules is None or not all(modules.values()):
        return True
    used = (library_with(name.partition(".")[0]) for name in modules)
    return any(library and library.runs_user_code for library in used)


def modules_here(obj: Any) -> dict[str, bool] | None:
    """Returns the `modules` of a model in our own Python, where only some versions are recorded."""
    if type(obj).__module__.startswith("woe_lib.models.libraries.onnx"):
        return {"onnxruntime": True}
    found = modules_in(obj)
    return None if found is None else {name: _distributions(name) is not None for name in found}


def distributions_of(modules: Mapping[str, bool] | None) -> tuple[str, ...]:
    """Returns the distributions that a model's predictions depend on. In doubt, that is all."""
    if modules is None or not all(modules.values()):
        modules = {"pyarrow": True} | {
            name: True for each in libraries().values() for name in each.modules[:1]
        }
    used = (own for name in modules for own in _distributions(name) or ())
    return tuple(sorted({*_ALWAYS_USED, *used}))


def _distributions(module: str) -> tuple[str, ...] | None:
    """Returns those whose versions stand for a module, or None for one that we do not know."""
    top = module.partition(".")[0]
    if top in _NO_VERSION_NEEDED or top in sys.stdlib_module_names or top.startswith("_cython"):
        return ()
    library = library_with(top)
    return library.distributions if library else ("pyarrow",) if top == "pyarrow" else None
