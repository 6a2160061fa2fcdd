"""Compares each run's selected set S with its row's reference set R.

`selected` is (row, run, feature) and `reference` is (row, feature).
"""

from fractions import Fraction
from itertools import combinations
from math import comb

import numpy as np

from woe_lib.stats.selection import ROUNDING, count
from woe_lib.stats.types import Bools, Floats, Ints, Match

_MOST_SETS = 2000


def matches(selected: Bools, reference: Bools, match: Match, at_least: int = 1) -> Bools:
    """Returns whether each run matches its row's reference, as (row, run)."""
    common = count(selected & reference[:, None])
    if match == "any":
        return common >= needed(count(reference), at_least)[:, None]
    if match == "excludes":
        return common < 1
    holds_all = common >= count(reference)[:, None]
    if match == "contains":
        return holds_all
    holds_no_other = common >= count(selected)
    return holds_no_other & (holds_all if match == "exact" else common > 0)


def needed(sizes: Ints, at_least: int) -> Ints:
    """Returns how many features a run must select under `any`, for references of these `sizes`."""
    return np.clip(sizes, 1, at_least)


def overlap(selected: Bools, reference: Bools) -> Floats:
    """Returns the mean Jaccard index of S and R, as (row,). Two empty sets score 1."""
    common = count(selected & reference[:, None])
    either = count(selected | reference[:, None])
    mean: Floats = np.where(either > 0, common / np.maximum(either, 1), 1.0).mean(axis=1)
    return mean


def coverage(shares: Floats, selected: Bools, reference: Bools) -> Floats:
    """Returns the weight of R over that of S in each run, at most 1, as (row, run).

    A run with no reasons is covered only by an empty R.
    """
    own = np.einsum("irj,irj->ir", shares, selected)
    given = np.einsum("irj,ij->ir", shares, reference)
    empty = (count(reference) == 0)[:, None]
    return np.asarray(np.where(own > 0, np.minimum(given / np.where(own > 0, own, 1), 1), empty))


def chance_of_covering(shares: Floats, selected: Bools, sizes: Ints, share: float) -> Floats:
    """Returns the share of all sets of R's size that would match each run, as (row, run).

    `sizes` has each row's size of R. Where there are many sets, a seeded sample stands for them.
    """
    width, found = shares.shape[2], np.empty(shares.shape[:2])
    needs: Floats = np.einsum("irj,irj->ir", shares, selected) * (share - ROUNDING)
    for size in np.unique(sizes).tolist():
        sets = sets_of_size(width, size, most=_MOST_SETS, sampled=_MOST_SETS, seed=0).T
        for row in np.flatnonzero(sizes == size).tolist():
            hits = (shares[row] @ sets >= needs[row, :, None]).mean(axis=1)
            # A sample can miss the best set, which is known to match if any does.
            best = np.sort(shares[row])[:, width - size :].sum(axis=1) >= needs[row]
            least = best * float(Fraction(1, comb(width, size)))
            found[row] = np.where(needs[row] > 0, np.maximum(hits, least), size == 0)
    return found


def sets_of_size(width: int, size: int, *, most: int, sampled: int, seed: int) -> Bools:
    """Returns every set of this size as (set, feature) or, past `most`, a seeded sample of them."""
    if comb(width, size) <= most:
        chosen = np.array(list(combinations(range(width), size)), dtype=np.int64)
    else:
        orders = np.random.default_rng([seed, size]).random((sampled, width)).argsort(axis=1)
        chosen = orders[:, :size]
    sets = np.zeros((len(chosen), width), dtype=bool)
    np.put_along_axis(sets, chosen, True, axis=1)
    return sets
