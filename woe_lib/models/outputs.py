"""Validates a model's outputs on every call."""

from collections.abc import Sequence

import numpy as np

from woe_lib.arrays import Floats
from woe_lib.errors import listed
from woe_lib.models.calls import ModelError

_RANGE_SLACK = 1e-5
_SUM_SLACK = 0.011  # Three probabilities that were rounded to two digits can sum to 0.99.


def require_finite(outputs: Floats) -> Floats:
    """Returns `outputs`. Raises ModelError if any of them is NaN or infinite."""
    if np.isfinite(outputs).all():
        return outputs
    bad = int((~np.isfinite(outputs)).any(axis=1).sum())
    raise ModelError(
        f"model returned NaN or infinity for {bad:,} of {len(outputs):,} rows.",
        "Explainers mix and perturb rows, so the model must give a number for any combination of "
        "the training data's values. Check how it treats missing values.",
    )


def probability_fault(outputs: Floats, *, one_vs_all: bool = False) -> str | None:
    """Returns why (row, class) `outputs` cannot be probabilities, or None if they can."""
    low, high = outputs.min(), outputs.max()
    if low < -_RANGE_SLACK or high > 1 + _RANGE_SLACK:
        return f"range from {low:.4g} to {high:.4g}"
    if one_vs_all or outputs.shape[1] == 1:
        return None
    sums = np.einsum("ij->i", outputs)  # Much quicker than `sum` on so few columns.
    worst = max(sums.min(), sums.max(), key=lambda total: abs(total - 1))
    return f"sum to {worst:.4g} in one row" if abs(worst - 1) > _SUM_SLACK else None


def require_probabilities(
    outputs: Floats, *, one_vs_all: bool = False, columns: Sequence[object] = ()
) -> Floats:
    """Returns `outputs`. Raises ModelError unless they are in [0, 1] and each row sums to 1.

    With `one_vs_all`, or with a single column, the sums are not checked.
    """
    if fault := probability_fault(outputs, one_vs_all=one_vs_all):
        named = f" ({listed(columns)})" if len(columns) else ""
        raise ModelError(
            f"model returned {outputs.shape[1]} numbers per row{named} that are not the "
            f"probabilities of classes: they {fault}.",
            "If they are several targets, or a label and its score, wrap the model in a function "
            "that returns the one to explain, and name that under `model.python`.",
        )
    return outputs
