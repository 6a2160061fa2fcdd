"""Tests whether the rows' mean shares have moved since a baseline audit."""

import math
import warnings
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from woe_lib.stats.selection import to_shares
from woe_lib.stats.types import Bools, Floats, Ints

SIGNIFICANCE = 0.01
LEAST_DISTANCE = 0.02

# With fewer rows than this, the test can miss even a main input that was zeroed.
ENOUGH_ROWS = 250


class Shares(NamedTuple):
    """Holds each row's mean shares, and its signed shares if known, as (row, feature)."""

    plain: Floats
    signed: Floats | None = None

    @classmethod
    def of(cls, plain: Floats, contributions: Floats, opposite: Bools | None = None) -> "Shares":
        """Adds signed shares from the mean attributions. One with no share is rounding error.

        `opposite` (row,) marks the rows that explain the first of two classes, whose signs are
        flipped. Otherwise a feature would look the same whichever class it pushed the row toward.
        """
        kept = np.where(plain > 0, contributions, 0.0)
        if opposite is not None:
            kept[opposite] *= -1
        return cls(plain, np.copysign(to_shares(kept), kept))


@dataclass(frozen=True, eq=False)
class Drift:
    """Holds the drift test's results, as (feature,). `p_value` is Holm-adjusted. NaN is undefined.

    `distance` and `p_value` are of the test that says most, which is on the signed shares where
    `by_sign`.
    """

    baseline_share: Floats
    share: Floats
    baseline_signed_share: Floats
    signed_share: Floats
    by_sign: Bools
    distance: Floats
    p_value: Floats
    stuck: Bools
    drifted: Bools
    ndcg: float
    baseline_rows: int
    rows: int

    @property
    def could_alarm(self) -> bool:
        """Returns whether even two samples with no value in common would be beyond chance."""
        # Past 30 rows the answer is always yes, and the number grows huge.
        ways = math.comb(self.baseline_rows + self.rows, min(self.baseline_rows, self.rows, 30))
        return ways > len(self.share) / SIGNIFICANCE


def measure_drift(baseline: Shares, current: Shares, constant: Bools | bool = False) -> Drift:
    """Compares two samples of shares, and their signed shares if both have them. Rows are unpaired.

    `constant` marks the features whose values have gone constant. One that is stuck at its usual
    value can keep much the same share, so it has drifted whatever the test says, if it mattered.
    """
    from scipy.stats import ks_2samp

    pairs, width = _pairs(baseline, current), current.plain.shape[1]
    with warnings.catch_warnings():
        # SciPy announces its switch to the asymptotic p-value, which serves as well.
        warnings.filterwarnings("ignore", "ks_2samp: Exact calculation", RuntimeWarning)
        p_values = holm(np.array([ks_2samp(*pair).pvalue for pair in pairs])).reshape(-1, width)
    distances = _distances(baseline, current)
    moved = (p_values < SIGNIFICANCE) & (distances >= LEAST_DISTANCE)
    # A plain share is the easier to read, so it speaks whenever it has moved.
    telling = np.where(moved.any(axis=0), moved.argmax(axis=0), p_values.argmin(axis=0))
    before, now = baseline.plain.mean(axis=0), current.plain.mean(axis=0)
    signed = [
        np.full(width, np.nan) if each.signed is None else each.signed.mean(axis=0)
        for each in (baseline, current)
    ]
    stuck = constant & (before >= LEAST_DISTANCE)
    return Drift(
        baseline_share=before,
        share=now,
        baseline_signed_share=signed[0],
        signed_share=signed[1],
        by_sign=telling == 1,
        distance=distances[telling, np.arange(width)],
        p_value=p_values[telling, np.arange(width)],
        stuck=stuck,
        drifted=stuck | moved.any(axis=0),
        ndcg=ndcg(before, now),
        baseline_rows=len(baseline.plain),
        rows=len(current.plain),
    )


class Causes(NamedTuple):
    """Holds how far the model and the data each moved the shares, and whether that counts.

    The arrays are (feature,).
    """

    model_distance: Floats
    data_distance: Floats
    by_model: Bools
    by_data: Bools
    rows: int


def separate_causes(drift: Drift, baseline: Shares, old: Shares, new: Shares) -> Causes:
    """Attributes each feature's drift to the model, the data or both.

    `old` and `new` are the shares that the two models give the same rows of today's data. Only the
    model differs between them, so chance plays no part and `LEAST_DISTANCE` alone decides. Only the
    data differs between the baseline and `old`. If neither is enough alone, the larger is named.
    """
    tests = (drift.by_sign.astype(int), np.arange(len(drift.share)))
    model, data = _distances(old, new)[tests], _distances(baseline, old)[tests]
    by_model, by_data = model >= LEAST_DISTANCE, measure_drift(baseline, old).drifted | drift.stuck
    neither = ~by_model & ~by_data
    by_model, by_data = by_model | (neither & (model > data)), by_data | (neither & (model <= data))
    return Causes(model, data, by_model & drift.drifted, by_data & drift.drifted, len(old.plain))


def _pairs(first: Shares, second: Shares) -> list[tuple[Floats, Floats]]:
    """Returns the two samples of each feature's plain share, and then of its signed share."""
    # The test sees only order, so it would take rounding error in a constant share for a shift.
    return [
        pair
        for one, other in zip(first, second, strict=True)
        if one is not None and other is not None
        for pair in zip(one.T.round(12), other.T.round(12), strict=True)
    ]


def _distances(first: Shares, second: Shares) -> Floats:
    """Returns the Wasserstein distances, as (plain or signed, feature)."""
    from scipy.stats import wasserstein_distance

    found = [wasserstein_distance(*pair) for pair in _pairs(first, second)]
    return np.reshape(found, (-1, first.plain.shape[1]))


def gone_constant(baseline: Ints, baseline_rows: int, current: Ints, rows: int) -> Bools:
    """Returns a (column,) mask of the columns that have become constant.

    `baseline` and `current` count each column's rows that differ from its commonest value. True
    means that there is none now, and chance would hardly have put them all in the baseline.
    """
    from scipy.stats import hypergeom

    chance = hypergeom.pmf(0, baseline_rows + rows, baseline, rows)
    return np.asarray((current == 0) & (chance < SIGNIFICANCE / len(current)))


def holm(p_values: Floats) -> Floats:
    """Returns the p-values after Holm's adjustment, which bounds the chance of any false alarm."""
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty_like(p_values)
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1.0)


def ndcg(baseline: Floats, current: Floats) -> float:
    """Returns the NDCG of the features' current order, with the baseline's shares as gains."""
    if not baseline.any() or not current.any():
        return np.nan
    discount = 1 / np.log2(np.arange(len(baseline)) + 2)
    in_current_order = baseline[np.argsort(-current, kind="stable")]
    return float((in_current_order * discount).sum() / (np.sort(baseline)[::-1] * discount).sum())
