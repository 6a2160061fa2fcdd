"""Wraps any model in memory in the `Model` interface."""

from typing import Any

from woe_lib.errors import InputError
from woe_lib.models.function import FunctionModel, MethodModel
from woe_lib.models.model import Model


def adapt(obj: Any, *, arrays: bool = False) -> Model:
    """Returns an estimator, a Pipeline, a booster or a predict function as a `Model`.

    A function, or an object that records nothing about its inputs, is given a DataFrame, or an
    array when `arrays`. `obj` itself is never changed.
    """
    if isinstance(obj, Model):
        return obj
    if isinstance(obj, type):
        raise InputError(f"model is the class {obj.__name__}. Give a fitted instance of it.")
    method, owner = getattr(obj, "__name__", None), getattr(obj, "__self__", None)
    if owner is not None and method == _output_method(owner):
        obj = owner
    if _output_method(obj) is not None:
        from woe_lib.models.pipeline import PipelineModel

        return PipelineModel(obj, arrays=arrays)
    if method and _output_method(owner) is not None:
        return MethodModel(obj, arrays=arrays)
    if callable(obj):
        return FunctionModel(obj, f"function {method or type(obj).__name__}", arrays=arrays)
    raise InputError(
        f"model is a {type(obj).__name__}, which cannot predict. Give a fitted estimator, a "
        "Pipeline that ends in one, or a predict function."
    )


def _output_method(obj: Any) -> str | None:
    """Returns the name of the method to explain when the user gives `obj` and names none."""
    methods = ("predict_proba", "decision_function", "predict")
    return next((name for name in methods if hasattr(obj, name)), None)
