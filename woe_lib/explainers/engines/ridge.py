"""Computes LIME's per-row fit from weighted sums instead of samples.

Inputs and outputs are measured from the explained row. That row is lime's first sample, with
weight 1, and at the origin it adds to no sum but the total weight.
"""

from typing import Any

import numpy as np

from woe_lib.arrays import Floats
from woe_lib.explainers.engines.compiled import compiled


@compiled
def select_and_fit(
    gram: Floats,
    sums: Floats,
    moments: Floats,
    total_change: float,
    total_weight: float,
    own: Floats,
    kept: int,
) -> Floats:
    """Returns weights (feature,) by lime's "auto" selection of `kept`, then a ridge with alpha 1.

    With weights w, inputs x and outputs y, the arguments are the sums of w x x', w x, w x y, w y
    and w over the samples. `own` is the explained row as lime scales it.
    """
    features = len(sums)
    covariance, target = np.empty((features, features)), np.empty(features)
    for j in range(features):
        mean = sums[j] / (total_weight + 1.0)
        target[j] = moments[j] - mean * total_change
        for k in range(features):
            covariance[j, k] = gram[j, k] - mean * sums[k]
    chosen = np.ones(features, np.bool_)
    if kept < features and kept <= 6:
        chosen = _forward_selection(covariance, target, kept)
    elif kept < features:
        trial = _ridge(covariance, target, chosen, 0.01)
        for j in range(features):
            size, ahead = abs(trial[j] * own[j]), 0
            for k in range(features):
                other = abs(trial[k] * own[k])
                ahead += other > size or (other == size and k < j)
            chosen[j] = ahead < kept
    return _ridge(covariance, target, chosen, 1.0)


@compiled
def _forward_selection(covariance: Floats, target: Floats, kept: int) -> Any:
    """Add, one at a time, the feature that most reduces the least-squares error."""
    features = len(target)
    left, unexplained = covariance.copy(), target.copy()
    chosen = np.zeros(features, np.bool_)
    for _ in range(kept):
        best, best_gain = 0, -1.0
        for j in range(features):
            independent = left[j, j] > 1e-12 * covariance[j, j]
            gain = unexplained[j] ** 2 / left[j, j] if independent else 0.0
            # As in lime, the first of equal features wins. Rounding must not break the tie.
            if not chosen[j] and gain > best_gain * (1 + 1e-12):
                best, best_gain = j, gain
        chosen[best] = True
        if best_gain > 0:
            pivot, reached = left[best].copy(), unexplained[best]
            for j in range(features):
                unexplained[j] -= pivot[j] / pivot[best] * reached
                for k in range(features):
                    left[j, k] -= pivot[j] / pivot[best] * pivot[k]
    return chosen


@compiled
def _ridge(covariance: Floats, target: Floats, chosen: Any, alpha: float) -> Floats:
    """Solve (covariance + alpha I) b = target on the chosen features. The others get 0."""
    at, size = np.empty(len(target), np.int64), 0
    for j in range(len(target)):
        at[size] = j
        size += chosen[j]
    # Cholesky, with the target as one more line so that forward substitution comes with it.
    lower = np.empty((size + 1, size))
    for j in range(size + 1):
        for k in range(min(j + 1, size)):
            rest = covariance[at[j], at[k]] if j < size else target[at[k]]
            for m in range(k):
                rest -= lower[j, m] * lower[k, m]
            lower[j, k] = np.sqrt(rest + alpha) if j == k else rest / lower[k, k]
    solution = np.zeros(len(target))
    for j in range(size - 1, -1, -1):
        rest = lower[size, j]
        for k in range(j + 1, size):
            rest -= lower[k, j] * solution[at[k]]
        solution[at[j]] = rest / lower[j, j]
    return solution
