"""Reads a list of shap's own explanations as runs, so that they can be weighed."""

import sys
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from woe_lib.arrays import Floats
from woe_lib.errors import InputError, listed
from woe_lib.runs import Runs

_AS_ARRAY = "`np.stack([each.values for each in runs], axis=1)`"


def from_shap(given: Any) -> Runs | None:
    """Returns a list of `shap.Explanation` as runs, or None if `given` holds no such thing.

    Each is one run of the same rows, with values (row, feature), or (feature,) for a single row.

    >>> import numpy as np, shap, woe_lib
    >>> x = np.random.default_rng(0).normal(size=(20, 3))
    >>> explainer = shap.LinearExplainer((np.array([0, 9, 0]), 0), x, feature_names=list("abc"))
    >>> woe_lib.weigh([explainer(x[:2]) for _ in range(10)], top_k=1)["mean_set"].tolist()
    [['b'], ['b']]
    """
    # Nobody holds an explanation without having imported shap, which is slow to import.
    kind = getattr(sys.modules.get("shap"), "Explanation", ())
    if isinstance(given, kind):
        raise InputError("runs is one shap.Explanation. Give a list of them, one for each run.")
    if not isinstance(given, list | tuple) or not any(isinstance(each, kind) for each in given):
        return None
    for at, each in enumerate(given):
        if not isinstance(each, kind):
            raise InputError(
                f"runs[{at}] is a {type(each).__name__}. Give a shap.Explanation for every run."
            )
    first, values = given[0], [_values(each, at) for at, each in enumerate(given)]
    features = _features(first)
    for at, each in enumerate(given):
        if values[at].shape != values[0].shape or _features(each) != features:
            raise InputError(
                f"runs[{at}] has other features or another number of rows than runs[0]. Explain "
                "the same rows and columns in every run."
            )
        if not _same_rows(first.data, each.data):
            raise InputError(
                f"runs[{at}] explains other rows than runs[0]. Explain the same rows, in the same "
                f"order, in every run. If you changed them on purpose, pass {_AS_ARRAY}."
            )
    if (names := pd.Index(features)).has_duplicates:
        twice = listed(names[names.duplicated()])
        raise InputError(f"runs has more than one feature named {twice}. Rename them.")
    rows = len(values[0])
    base = np.asarray(first.base_values, dtype=np.float64).ravel()
    return Runs(
        values=np.stack(values, axis=1),
        features=features,
        seeds=list(range(len(given))),
        class_labels=[None] * rows,
        predictions=values[0].sum(axis=1) + (base if len(base) in (1, rows) else np.nan),
        scale="unknown",
        deterministic=np.zeros(rows, dtype=np.bool_),
    )


def _values(explanation: Any, at: int) -> Floats:
    """Returns one run's values, as (row, feature)."""
    try:
        values = np.asarray(explanation.values, dtype=np.float64)
    except (TypeError, ValueError):
        raise InputError(f"runs[{at}] must hold a number for each row and feature.") from None
    # One row's (feature, output) is told from (row, feature) by the row itself.
    if values.ndim > 2 or (values.ndim == 2 and np.ndim(explanation.data) == 1):
        raise InputError(
            f"runs[{at}] has shape {values.shape}, with a last axis for classes or interactions. "
            "Choose one class, as in `[each[..., 1] for each in runs]`."
        )
    return np.atleast_2d(values)


def _features(explanation: Any) -> list[str]:
    names, width = explanation.feature_names, np.atleast_2d(explanation.values).shape[1]
    if names is not None and np.shape(names) != (width,):
        raise InputError(
            f"runs has {width:,} values for each row, and feature names of shape "
            f"{np.shape(names)}. "
            "Give explanations of one class, with values of shape (row, feature)."
        )
    return [str(name) for name in (range(width) if names is None else names)]


def _same_rows(first: Any, other: Any) -> bool:
    """Returns whether two explanations' rows are equal, as far as they hold them."""
    if first is None or other is None:
        return True
    one, two = (np.atleast_2d(x.toarray() if sparse.issparse(x) else x) for x in (first, other))
    return bool(pd.DataFrame(one, dtype=object).equals(pd.DataFrame(two, dtype=object)))
