"""Telling when a subclass predicts just as the class that we know."""

import re
from collections.abc import Collection
from typing import Any

from sklearn.pipeline import Pipeline

_PREDICTING = re.compile(r"predict|decision|transform|apply|getattr|^_iter$|final_est|validate_X")
_FITTING = re.compile(r"fit|oob|request|inverse")
# It overrides every method, but only to skip the samplers.
_SAMPLING_PIPELINE = "imblearn.pipeline.Pipeline"


def known_base(obj: Any, known: Collection[type]) -> type | None:
    """The class among `known` whose every way of predicting `obj` inherits."""
    for kind in type(obj).__mro__:
        if kind in known:
            return kind
        if any(_PREDICTING.search(name) and not _FITTING.search(name) for name in vars(kind)):
            return None
    return None


def pipeline_steps(obj: Any) -> list[Any] | None:
    """The steps that a Pipeline runs when it predicts. None for anything else."""
    if not isinstance(obj, Pipeline):
        return None
    sampling = [
        k for k in type(obj).__mro__ if f"{k.__module__}.{k.__name__}" == _SAMPLING_PIPELINE
    ]
    if known_base(obj, [Pipeline, *sampling]) is None:
        return None
    return [step for _, step in obj.steps if not (sampling and hasattr(step, "fit_resample"))]
