"""Tests whether a group gets a reason more often, and whether a feature reveals a column."""

from typing import NamedTuple

import numpy as np
from scipy.stats import hypergeom, pearsonr

from woe_lib.stats.types import Bools, Floats, Ints

# The two tests share the 5% of audits that may report something by chance.
SIGNIFICANCE = 0.025
LEAST_DIFFERENCE = 0.1
LEAST_STRENGTH = 0.25
_FEWEST_ROWS = 20


class Rates(NamedTuple):
    """Each field is (group, reason). `p_value` is twice the smaller tail of Fisher's test."""

    rate: Floats
    rest_rate: Floats
    p_value: Floats


def compare_rates(groups: Ints, given: Bools) -> Rates:
    """Compares each group's rate of each reason with the rest's. `given` is (row, reason)."""
    rows, sizes = len(groups), np.bincount(groups)[:, None]
    inside = np.stack([np.bincount(groups, each) for each in given.T], axis=1)
    total = inside.sum(axis=0)
    below = hypergeom.cdf(inside, rows, total, sizes)
    above = hypergeom.sf(inside - 1, rows, total, sizes)
    p_value = np.minimum(2 * np.minimum(below, above), 1)
    return Rates(inside / sizes, (total - inside) / np.maximum(rows - sizes, 1), p_value)


def revealed(bins: Ints, target: Floats, fitting: Bools) -> tuple[float, float]:
    """Returns how well a feature's bins predict a target on the rows that were not `fitting`.

    `target` is (row, column): one of numbers, or one for each category. The result is the share
    of its variance that is explained, and the p-value of that.
    """
    if min(fitting.sum(), (~fitting).sum()) < _FEWEST_ROWS:
        return 0.0, 1.0
    centred, width = target - target[fitting].mean(axis=0), int(bins.max()) + 1
    sums = np.stack([np.bincount(bins[fitting], each, width) for each in centred[fitting].T], 1)
    # One row at the overall mean in every bin keeps a rare bin from being trusted.
    means = sums / (np.bincount(bins[fitting], minlength=width)[:, None] + 1)
    predicted, actual = means[bins[~fitting]], centred[~fitting]
    own = actual.var(axis=0).argmax()
    if not (np.ptp(predicted[:, own]) and np.ptp(actual[:, own])):
        return 0.0, 1.0
    strength = 1 - ((actual - predicted) ** 2).sum() / (actual**2).sum()
    test = pearsonr(predicted[:, own], actual[:, own], alternative="greater")
    return float(strength), float(test.pvalue)
