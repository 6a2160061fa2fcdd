"""Whether the rows' mean shares have moved since a baseline audit."""

import warnings
from dataclasses import dataclass

import numpy as np

from woe_lib.stats.types import Bools, Floats, Ints

SIGNIFICANCE = 0.01
LEAST_DISTANCE = 0.02


@dataclass(frozen=True, eq=False)
class Drift:
    """The arrays are (feature,). `p_value` is Holm-adjusted, and `ndcg` is NaN where undefined."""

    baseline_share: Floats
    share: Floats
    distance: Floats
    p_value: Floats
    stuck: Bools
    drifted: Bools
    ndcg: float
    baseline_rows: int
    rows: int


def measure_drift(baseline: Floats, current: Floats, constant: Bools | bool = False) -> Drift:
    """Compare two samples of mean shares (row, feature). Rows are not paired.

    `constant` marks the features whose values have gone constant. One that is stuck at its usual
    value can keep much the same share, so it has drifted whatever the test says, if it mattered.
    """
    from scipy.stats import ks_2samp, wasserstein_distance

    # The test sees only order, so it would take rounding error in a constant share for a shift.
    pairs = list(zip(baseline.T.round(12), current.T.round(12), strict=True))
    with warnings.catch_warnings():
        # SciPy announces its switch to the asymptotic p-value, which serves as well.
        warnings.filterwarnings("ignore", "ks_2samp: Exact calculation", RuntimeWarning)
        p_value = holm(np.array([ks_2samp(*pair).pvalue for pair in pairs]))
    distance = np.array([wasserstein_distance(*pair) for pair in pairs])
    before, now = baseline.mean(axis=0), current.mean(axis=0)
    stuck = constant & (before >= LEAST_DISTANCE)
    return Drift(
        baseline_share=before,
        share=now,
        distance=distance,
        p_value=p_value,
        stuck=stuck,
        drifted=stuck | ((p_value < SIGNIFICANCE) & (distance >= LEAST_DISTANCE)),
        ndcg=ndcg(before, now),
        baseline_rows=len(baseline),
        rows=len(current),
    )


def gone_constant(baseline: Ints, baseline_rows: int, current: Ints, rows: int) -> Bools:
    """(column,), from each column's count of rows that differ from its commonest value.

    True where there is none now, and chance would hardly have put them all in the baseline.
    """
    from scipy.stats import hypergeom

    chance = hypergeom.pmf(0, baseline_rows + rows, baseline, rows)
    return np.asarray((current == 0) & (chance < SIGNIFICANCE / len(current)))


def holm(p_values: Floats) -> Floats:
    """Holm's step-down adjustment, which bounds the chance of any false alarm."""
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty_like(p_values)
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1.0)


def ndcg(baseline: Floats, current: Floats) -> float:
    """The baseline's shares (feature,) in the current order, against their own order."""
    if not baseline.any() or not current.any():
        return np.nan
    discount = 1 / np.log2(np.arange(len(baseline)) + 2)
    in_current_order = baseline[np.argsort(-current, kind="stable")]
    return float((in_current_order * discount).sum() / (np.sort(baseline)[::-1] * discount).sum())
