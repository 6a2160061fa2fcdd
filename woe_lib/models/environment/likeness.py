"""Builds likenesses, which are local stand-ins for the model objects that a worker describes.

A likeness is of the class that has the same name in our own libraries, and holds the original's
fitted values. So the code that reads levels, lineage, trees and weights from a local model reads
them from it too. It is never asked to transform or to predict.
"""

import inspect
from collections.abc import Callable
from importlib import import_module
from types import SimpleNamespace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from woe_lib.models.environment.older import bring_up_to_date
from woe_lib.models.environment.worker.describe import MARK
from woe_lib.models.environment.worker.wire import object_array

_ORIGINAL = "woe_original"


def likeness(value: Any) -> Any:
    """Returns `value` with a likeness in the place of each described object."""
    if isinstance(value, list | tuple):
        return type(value)(map(likeness, value))
    if isinstance(value, np.ndarray) and value.dtype == object:
        return object_array([*map(likeness, value.ravel())], value.shape)
    if not isinstance(value, dict):
        return value
    if MARK not in value:
        return {key: likeness(part) for key, part in value.items()}
    if value[MARK] == "ufunc":
        return getattr(np, value["name"], SimpleNamespace())
    state = likeness(value["state"])
    try:
        obj = _BOOSTERS[library(value)](value, state) if value["saved"] else _scikit(value, state)
    except Exception:  # Our libraries lack the class, or cannot read the file.
        obj = _record(value, state)
    for name, answer in value["answers"].items():
        setattr(obj, name, _answering(name, answer))
    setattr(obj, _ORIGINAL, value)
    return obj


def outline(described: dict[str, Any]) -> Any:
    """Returns a likeness that has only the original's inputs, classes and method names."""
    public = ("feature_names_in_", "n_features_in_", "classes_")
    state = {name: value for name, value in described["state"].items() if name in public}
    obj = _record(described, likeness(state))
    setattr(obj, _ORIGINAL, described)
    return obj


def original(obj: Any) -> dict[str, Any]:
    """Returns the description that a likeness was made from."""
    return dict(getattr(obj, _ORIGINAL))


def library(described: dict[str, Any]) -> str:
    """Returns the top-level module that defines a described object's class."""
    return str(described["module"]).partition(".")[0]


def _record(described: dict[str, Any], state: dict[str, Any]) -> Any:
    methods = dict.fromkeys(described["methods"], NotImplemented)
    obj = type(described["name"], (SimpleNamespace,), {"__module__": __name__, **methods})()
    vars(obj).update(state)
    if library(described) == "sklearn":
        bring_up_to_date(obj)
    return obj


def _scikit(described: dict[str, Any], state: dict[str, Any]) -> Any:
    if library(described) != "sklearn":
        return _record(described, state)
    kind = getattr(import_module(described["module"]), described["name"])
    if not issubclass(kind, BaseEstimator):
        return _record(described, state)
    # Made with its defaults, it has the options that were added since the original's version.
    parameters = inspect.signature(kind).parameters.values()
    obj = kind(**{own.name: None for own in parameters if own.default is own.empty})
    vars(obj).update(state)
    bring_up_to_date(obj)
    return obj


def _answering(name: str, answer: Any) -> Callable[..., Any]:
    if name == "get_support":
        return lambda indices=False: np.flatnonzero(answer) if indices else answer
    return lambda *_: answer


def _xgboost(described: dict[str, Any], state: dict[str, Any]) -> Any:
    xgboost = import_module("xgboost")
    with xgboost.config_context(verbosity=0):
        booster = xgboost.Booster({"nthread": 1}, model_file=bytearray(described["saved"]))
    if described["name"] == "Booster":
        return booster
    return _wrapper(described, state, get_booster=lambda: booster)


def _lightgbm(described: dict[str, Any], state: dict[str, Any]) -> Any:
    booster = import_module("lightgbm").Booster(model_str=described["saved"].decode())
    return (
        booster if described["name"] == "Booster" else _wrapper(described, state, booster_=booster)
    )


def _catboost(described: dict[str, Any], state: dict[str, Any]) -> Any:
    return getattr(import_module("catboost"), described["name"])().load_model(
        blob=described["saved"]
    )


def _wrapper(described: dict[str, Any], state: dict[str, Any], **booster: Any) -> Any:
    obj = _record(described, {**state, **booster, "set_params": lambda **_: None})
    type(obj).__module__ = described["module"]
    return obj


_BOOSTERS = {"xgboost": _xgboost, "lightgbm": _lightgbm, "catboost": _catboost}
