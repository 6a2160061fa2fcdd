"""Describes a fitted model as plain data.

Each object becomes a dict with its `module` and `name`, its `handle` for later calls, the
`methods` that it has, its `state`, and the `answers` that it gave to a few calls.
"""

from __future__ import annotations

import datetime
import tempfile
from contextlib import suppress
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np

from .wire import object_array

MARK = "described object"
METHODS = ("predict_proba", "decision_function", "predict")
_BOOSTERS = ("xgboost", "lightgbm", "catboost")
_PUBLIC = ("feature_names_in_", "n_features_in_", "classes_")
_TREE = (
    *("children_left", "children_right", "feature", "threshold", "value", "missing_go_to_left"),
    *("n_node_samples", "weighted_n_node_samples", "node_count", "split_kind"),
)
_SAMPLING_PIPELINE = ("imblearn.pipeline", "Pipeline")
# These differ from scikit-learn's only in how they are fitted.
_SAME_AS = {
    _SAMPLING_PIPELINE: ("sklearn.pipeline", "Pipeline"),
    ("imblearn.ensemble", "BalancedRandomForestClassifier"): (
        "sklearn.ensemble",
        "RandomForestClassifier",
    ),
}
_QUESTIONS: dict[str, Any] = {
    "get_support": lambda obj: obj.get_support(),
    "_raw_predict_init": lambda obj: obj._raw_predict_init(np.zeros((1, obj.n_features_in_))),
    "make_known_categories_bitsets": lambda obj: obj.make_known_categories_bitsets(),
}


def library_of(obj: Any) -> str:
    """Returns the top-level module that defines the object's class."""
    return type(obj).__module__.partition(".")[0]


def describe(value: Any, handles: list[Any], within: tuple[int, ...] = ()) -> Any:
    """Returns `value` with every object in it described, and adds those objects to `handles`."""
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
    if type(value) in (datetime.date, datetime.datetime, Decimal):
        return value
    if isinstance(value, np.ufunc):
        return {MARK: "ufunc", "name": value.__name__}
    handles.append(value)
    module, name = _SAME_AS.get(_kind(value), _kind(value))
    return {
        MARK: "object",
        "handle": len(handles) - 1,
        "module": module,
        "name": name,
        "methods": [method for method in METHODS if hasattr(value, method)],
        "state": inner(_state(value)),
        "answers": _answers(value),
        "saved": _saved(value),
    }


def _kind(obj: Any) -> tuple[str, str]:
    return ".".join(type(obj).__module__.split(".")[:2]), type(obj).__name__


def _state(obj: Any) -> dict[str, Any]:
    """Returns all attributes of a scikit-learn object, and only the conventional ones of others."""
    if _kind(obj) == _SAMPLING_PIPELINE:
        return {"steps": [step for step in obj.steps if not hasattr(step[1], "fit_resample")]}
    if library_of(obj) != "sklearn" and _kind(obj) not in _SAME_AS:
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
    """Returns a booster in its library's file format, which later versions read, or else None."""
    library = library_of(obj)
    if library not in _BOOSTERS or not hasattr(obj, "predict"):
        return None
    booster = obj.get_booster() if hasattr(obj, "get_booster") else getattr(obj, "booster_", obj)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.json" if library == "xgboost" else "model")
        booster.save_model(str(path))
        return path.read_bytes()
