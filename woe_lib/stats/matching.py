"""Compares each run's selected set S with its row's reference set R.

`selected` is (row, run, feature) and `reference` is (row, feature).
"""

import numpy as np

from woe_lib.stats.selection import count
from woe_lib.stats.types import Bools, Floats, Ints, Match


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
