"""Applies what a spec declares and an XGBoost file omits: which values count as missing."""

from typing import TYPE_CHECKING, Any

import pandas as pd

from woe_lib.checks.boosters import SparseFitting
from woe_lib.checks.check import Check
from woe_lib.errors import InputError
from woe_lib.models.loading import LoadedModel
from woe_lib.models.model import Model

if TYPE_CHECKING:
    from woe_lib.spec.model import ModelOptions

_PROBE_ROWS = 10_000


def as_declared(loaded: LoadedModel, options: "ModelOptions") -> LoadedModel:
    """Returns `loaded` with `model.missing` and `model.sparse` applied. Only XGBoost takes them."""
    if options.missing is None and options.sparse is None:
        return loaded
    booster = _xgboost_in(loaded.model)
    if booster is not None:
        booster.declare(options.missing, options.sparse)
    elif options.missing is not None or options.sparse:
        key = "sparse" if options.missing is None else "missing"
        raise InputError(
            f"model.{key} is only for XGBoost, whose files do not record it, and this model is a "
            f"{loaded.model.description}. Remove it."
        )
    return loaded


def sparse_fitting(model: Model, training: pd.DataFrame) -> list[Check]:
    """Returns a warning if XGBoost's trees look as if they were fitted on a sparse matrix."""
    booster = _xgboost_in(model)
    form = model.columnwise(training) if booster is not None else None
    if form is None:
        return []
    rows = training.iloc[:: max(1, len(training) // _PROBE_ROWS)]
    columns = booster.zeros_like_gaps(form.transform(rows))
    names = model.inputs.names or list(training.columns)
    features = list(dict.fromkeys(str(names[form.owner[column]]) for column in columns))
    return [SparseFitting(features)] if features else []


def _xgboost_in(model: Model) -> Any:
    final = getattr(model, "final", None)
    return final if hasattr(final, "declare") else None
