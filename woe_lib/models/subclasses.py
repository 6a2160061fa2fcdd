"""Tells when a subclass predicts exactly as a class that we know does."""

import re
from collections.abc import Collection
from typing import Any

from sklearn.pipeline import Pipeline

_PREDICTING = re.compile(r"predict|decision|transform|apply|getattr|^_iter$|final_est|validate_X")
_FITTING = re.compile(r"fit|oob|request|inverse")
# It overrides every method, but only to skip the samplers.
_SAMPLING_PIPELINE = "imblearn.pipeline.Pipeline"


def known_base(obj: Any, known: Collection[type]) -> type | None:
    """Returns the class in `known` from which `obj` inherits every predict method, or None."""
    for kind in type(obj).__mro__:
        if kind in known:
            return kind
        if any(_PREDICTING.search(name) and not _FITTING.search(name) for name in vars(kind)):
            return None
    return None


def pipeline_steps(obj: Any) -> list[Any] | None:
    """Returns the steps that a Pipeline runs when it predicts, or None for anything else."""
    if not isinstance(obj, Pipeline):
        return None
    sampling = [
        k for k in type(obj).__mro__ if f"{k.__module__}.{k.__name__}" == _SAMPLING_PIPELINE
    ]
    if known_base(obj, [Pipeline, *sampling]) is None:
        return None
    return [step for _, step in obj.steps if not (sampling and hasattr(step, "fit_resample"))]
