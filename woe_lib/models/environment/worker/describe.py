"""A fitted model as plain data.

Each object becomes a dict with its `module` and `name`, its `handle` for later calls, the
`methods` that it has, its `state`, and the `answers` that it gave to a few calls.
"""

from __future__ import annotations

import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from .wire import object_array

MARK = "described object"
_METHODS = ("predict_proba", "decision_function", "predict")
_BOOSTERS = ("xgboost", "lightgbm", "catboost")
_PUBLIC = ("feature_names_in_", "n_features_in_", "classes_")
_TREE = (
    *("children_left", "children_right", "feature", "threshold", "value", "missing_go_to_left"),
    *("n_node_samples", "weighted_n_node_samples", "node_count", "split_kind"),
)
_QUESTIONS = {
    "get_support": lambda obj: obj.get_support(),
    "_raw_predict_init": lambda obj: obj._raw_predict_init(np.zeros((1, obj.n_features_in_))),
    "make_known_categories_bitsets": lambda obj: obj.make_known_categories_bitsets(),
}


def library_of(obj: Any) -> str:
    return type(obj).__module__.partition(".")[0]


def describe(value: Any, handles: list[Any], within: tuple[int, ...] = ()) -> Any:
    """`value`, with every object in it described and added to `handles`."""
    if id(value) in within:
        return None

    def inner(part: Any) -> Any:
        return describe(part, handles, (*within, id(value)))

    if value is None or isinstance(value, (bool, int, float, str)):
        return value
    if isinstance(value, np.generic) and value.dtype.kind in "biufU":
        return value
    if isinstance(value, (list, tuple)):
        return [*map(inner, value)] if isinstance(value, list) else tuple(map(inner, value))
    if isinstance(value, dict):
        return {key: inner(part) for key, part in value.items() if isinstance(key, (str, int))}
    if isinstance(value, np.ndarray):
        if not value.dtype.hasobject:
            return value
        return object_array([*map(inner, value.ravel())], value.shape)
    if type(value).__module__ in ("datetime", "decimal") and type(value).__name__ in _WRITTEN:
        return value
    if isinstance(value, np.ufunc):
        return {MARK: "ufunc", "name": value.__name__}
    handles.append(value)
    return {
        MARK: "object",
        "handle": len(handles) - 1,
        "module": type(value).__module__,
        "name": type(value).__name__,
        "methods": [name for name in _METHODS if hasattr(value, name)],
        "state": inner(_state(value)),
        "answers": _answers(value),
        "saved": _saved(value),
    }


_WRITTEN = ("date", "datetime", "Decimal")


def _state(obj: Any) -> dict[str, Any]:
    """All that scikit-learn's objects hold, and of any other only what its conventions name."""
    if library_of(obj) != "sklearn":
        return _attributes(obj, (*_PUBLIC, "missing", "importance_type"))
    if type(obj).__name__ == "Tree":
        return {**_attributes(obj, _TREE), "nodes": obj.__getstate__()["nodes"]}
    return {**getattr(obj, "__dict__", {}), **_attributes(obj, _PUBLIC)}


def _attributes(obj: Any, names: tuple[str, ...]) -> dict[str, Any]:
    found = {}
    for name in names:
        with suppress(Exception):  # Properties refuse in many ways.
            value = getattr(obj, name)
            found[name] = value.to_numpy() if hasattr(value, "to_numpy") else value
    return found


def _answers(obj: Any) -> dict[str, Any]:
    found = {}
    for name, ask in _QUESTIONS.items():
        if library_of(obj) == "sklearn" and hasattr(obj, name):
            with suppress(Exception):
                found[name] = ask(obj)
    return found


def _saved(obj: Any) -> bytes | None:
    """A booster in its library's own file format, which later versions read."""
    library = library_of(obj)
    if library not in _BOOSTERS or not hasattr(obj, "predict"):
        return None
    booster = obj.get_booster() if hasattr(obj, "get_booster") else getattr(obj, "booster_", obj)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.json" if library == "xgboost" else "model")
        booster.save_model(str(path))
        return path.read_bytes()
