"""Computes stability measures other than the weight of evidence. Each is NaN where undefined."""

import numpy as np
from numpy.typing import ArrayLike

from woe_lib.errors import InputError, suggest
from woe_lib.stats.types import Floats

STRATEGIES = ("variance", "entropy")
POINTS = 10_000
NEIGHBOURS = 5
TILE = 500


def feature_stability(matrix: ArrayLike, strategy: str = "variance") -> float:
    """Returns the Feature Stability of importances (row, feature), as holisticai 1.0.14 does.

    `strategy` is "variance" or "entropy". Rows of zeros are left out, and with under 5 other rows
    the result is NaN.
    """
    if strategy not in STRATEGIES:
        raise InputError(f'strategy is "{strategy}". {suggest(str(strategy), STRATEGIES)}')
    return stability_scores(matrix)[strategy]


def stability_scores(matrix: ArrayLike) -> dict[str, float]:
    """Returns the Feature Stability by both strategies, for the cost of one.

    Random points are drawn among all possible shares, and a point's density is the inverse of its
    distance to its fifth nearest row. Both scores say how even that density is. So "entropy" rises
    as the rows scatter, and at around 30 features identical rows and random rows score alike.
    """
    from scipy.spatial.distance import jensenshannon

    rows = np.abs(_as_matrix(matrix))
    rows = rows[rows.any(axis=1)]
    if len(rows) < NEIGHBOURS:
        return dict.fromkeys(STRATEGIES, np.nan)
    rows /= rows.sum(axis=1, keepdims=True)

    points = np.random.RandomState(42).dirichlet(np.full(rows.shape[1], 0.1), POINTS)
    density = 1 / (_neighbour_distance(points, rows) + 1e-10)
    density /= density.sum()
    return {
        "variance": float(1 - density.std() / density.max()),
        "entropy": float(1 - jensenshannon(density, np.full(POINTS, 1 / POINTS), base=2)),
    }


def dispersion(shares: Floats) -> Floats:
    """Returns var / (mean (1 - mean)) of each feature's share across rows, as (feature,)."""
    mean = shares.mean(axis=0)
    return _ratio(shares.var(axis=0), mean * (1 - mean))


def nogueira(frequency: Floats, runs: int) -> Floats:
    """Returns Nogueira's stability per row, from selection frequencies (row, feature)."""
    filled = frequency.mean(axis=1)
    spread = (frequency * (1 - frequency)).mean(axis=1)
    return 1 - _ratio(runs * spread, (runs - 1) * filled * (1 - filled))


def sensitivity(values: Floats, unvaried: Floats) -> Floats:
    """Returns the largest |a' - a| / |a| over each row's runs a', with a the mean of `unvaried`.

    Both are (row, run, feature).
    """
    usual = unvaried.mean(axis=1, keepdims=True)
    # In units of the row's largest attribution, whose square could overflow.
    unit = np.abs(usual).max(axis=2, keepdims=True)
    moved = np.linalg.norm(_ratio(values - usual, unit), axis=2).max(axis=1)
    return _ratio(moved, np.linalg.norm(_ratio(usual, unit), axis=2)[:, 0])


def _neighbour_distance(points: Floats, rows: Floats) -> Floats:
    """Returns the distance from each point to its fifth nearest row."""
    from scipy.spatial import KDTree

    # A tree prunes little in many dimensions. |p - r|^2 - |p|^2 = (p, 1) . (-2r, |r|^2), so one
    # matrix product ranks a tile of rows, and few tiles improve on the nearest so far.
    left = np.column_stack([points, np.ones(len(points))])
    right = np.column_stack([-2 * rows, (rows**2).sum(axis=1)])
    nearest = np.full((len(points), NEIGHBOURS), np.inf)
    for first in range(0, len(points), TILE):
        best = nearest[first : first + TILE]
        for start in range(0, len(rows), TILE):
            scores = left[first : first + TILE] @ right[start : start + TILE].T
            better = scores.min(axis=1) < best[:, -1]
            merged = np.hstack([best[better], scores[better]])
            best[better] = np.partition(merged, NEIGHBOURS - 1, axis=1)[:, :NEIGHBOURS]
    distance: Floats = np.sqrt(np.maximum(nearest[:, -1] + (points**2).sum(axis=1), 0.0))

    # That subtraction loses the digits of short distances, which weigh most. There a tree is quick.
    if (close := distance < 0.01).any():
        distance[close] = KDTree(rows).query(points[close], k=[NEIGHBOURS])[0][:, 0]
    return distance


def _as_matrix(matrix: ArrayLike) -> Floats:
    try:
        rows = np.asarray(matrix, dtype=np.float64)
    except (TypeError, ValueError):
        raise InputError("matrix must hold only numbers, in rows of one length.") from None
    if rows.ndim != 2:
        raise InputError(f"matrix has shape {rows.shape}. It must be (row, feature).")
    if not np.isfinite(rows).all():
        row, feature = np.argwhere(~np.isfinite(rows))[0]
        raise InputError(
            f"matrix holds {rows[row, feature]} at row {row}, feature {feature}. "
            "Every importance must be a finite number."
        )
    return rows


def _ratio(numerator: Floats, denominator: Floats) -> Floats:
    return numerator / np.where(denominator > 0, denominator, np.nan)
