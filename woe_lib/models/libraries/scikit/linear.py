"""Reads the weights of any estimator that has `coef_`, and checks them against its predictions."""

import warnings
from typing import Any

import numpy as np
from scipy import sparse

from woe_lib.models.environment.evaluate import linear_outputs
from woe_lib.models.estimator import Estimator, as_floats
from woe_lib.models.model import Linear

# How far from zero the trial's margins lie. The wide ones show a clipped or bent link.
_SPREADS = np.repeat([0.3, 1, 3, 10], 4)[:, None]


def guesses(obj: Any, estimator: Estimator) -> list[Linear]:
    """Returns the object's weights under each link that could give its kind of output."""
    try:
        given = obj.coef_
        weights = np.atleast_2d(as_floats(given.toarray() if sparse.issparse(given) else given))
        base = np.broadcast_to(as_floats(getattr(obj, "intercept_", 0)), len(weights))
    except (AttributeError, TypeError, ValueError):
        return []
    if weights.ndim != 2 or estimator.count not in (None, weights.shape[1]):
        return []
    if estimator.scale == "probability":
        return [Linear(weights, base, "logistic" if len(weights) == 1 else "softmax")]
    if estimator.scale == "value":
        return [Linear(weights, base, "identity"), Linear(weights, base, "exp")]
    if len(weights) == 1:
        weights, base = np.vstack([-weights, weights]), np.hstack([-base, base])
    return [Linear(weights, base, "identity")]


def behaves_as(linear: Linear, estimator: Estimator) -> bool:
    """Returns whether the estimator predicts as `linear` does, around margins of zero."""
    weights = linear.weights
    if not (np.isfinite(weights).all() and np.isfinite(linear.base).all()):
        return False
    sizes = np.abs(weights).max(axis=0) * np.sqrt(weights.shape[1])
    steps = np.random.default_rng(0).normal(size=(len(_SPREADS), len(sizes)))
    centre = np.linalg.lstsq(weights, -linear.base)[0]
    matrix = centre + _SPREADS * steps / np.where(sizes > 0, sizes, 1)
    try:
        with warnings.catch_warnings(action="ignore"):
            own = estimator.on_numbers(matrix)
    except Exception:  # Someone's own class may refuse such rows in any way.
        return False
    ours = linear_outputs(linear, matrix)
    allowed = 1e-9 * max(1.0, np.abs(linear.base).max())
    return ours.shape == own.shape and np.allclose(ours, own, rtol=allowed, atol=allowed)
