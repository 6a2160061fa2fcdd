"""From attributions to a set of features. The last axis is always the feature."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from woe_lib.stats.types import Bools, Floats, Ints, Sign

ROUNDING = 1e-12


class Selection(NamedTuple):
    """`selected` is (..., feature). `tied` is (...), true where the cut splits equal shares."""

    selected: Bools
    tied: Bools


def sum_groups(values: Floats, members: Sequence[Sequence[int]]) -> Floats:
    """Sum the columns of each group with their signs: (..., column) to (..., group)."""
    starts = np.cumsum([0, *map(len, members[:-1])])
    return np.add.reduceat(values[..., np.concatenate(members)], starts, axis=-1)


def to_shares(values: Floats, sign: Sign = "absolute", predictions: Floats | None = None) -> Floats:
    """Scale each run's attributions to sum 1, or to all zeros where none counts.

    With `predictions` (row,), `values` is (row, run, feature), and an attribution that is only
    rounding error beside the row's prediction is zero. A NaN prediction is one that is not known.
    """
    if sign == "absolute":
        shares = np.abs(values)
    else:
        shares = np.maximum(values if sign == "positive" else -values, 0.0)
    if predictions is not None:
        shares *= shares > ROUNDING * np.abs(np.nan_to_num(predictions))[:, None, None]
    totals = shares.sum(axis=-1, keepdims=True)
    shares /= np.where(totals > 0, totals, 1.0)
    shares *= shares >= ROUNDING
    return shares


def select(shares: Floats, *, top_k: int | None = None, tau: float | None = None) -> Selection:
    """The `top_k` largest shares, or the fewest whose sum reaches `tau`. Never a zero."""
    width = shares.shape[-1]
    flat = shares.reshape(-1, width)
    ranked = np.sort(flat, axis=1)[:, ::-1]
    wanted = top_k if tau is None else count(ranked.cumsum(axis=1) < tau - ROUNDING) + 1
    if wanted is None:
        raise TypeError("select needs top_k or tau")
    sizes = np.minimum(wanted, count(flat > 0))
    cut = ranked[np.arange(len(flat)), np.maximum(sizes - 1, 0), None]

    selected = (flat >= cut - ROUNDING) & (flat > 0)
    tied = count(selected) > sizes
    # Where too many shares are level with the cut, the earlier columns take the places left.
    above = flat[tied] > cut[tied] + ROUNDING
    level = selected[tied] & ~above
    places = sizes[tied] - count(above)
    selected[tied] = above | (level & (level.cumsum(axis=1) <= places[:, None]))
    return Selection(selected.reshape(shares.shape), tied.reshape(shares.shape[:-1]))


def mean_set(shares: Floats, *, top_k: int | None = None, tau: float | None = None) -> Bools:
    """The selection applied to the mean of the runs' shares: (row, feature)."""
    # Empty runs leave the mean short of 1, which could put tau out of reach.
    return select(to_shares(shares.mean(axis=1)), top_k=top_k, tau=tau).selected


def at_the_cut(shares: Floats, selected: Bools) -> Bools:
    """The weakest selected feature and the strongest other one, as a (row, feature) mask.

    Where all are selected these are the two weakest, and where none is, the two strongest.
    """
    order = np.argsort(-shares, axis=1, kind="stable")
    last = np.clip(count(selected), 1, shares.shape[1] - 1)
    pair = np.zeros_like(selected)
    rows = np.arange(len(shares))
    pair[rows, order[rows, last - 1]] = pair[rows, order[rows, last]] = True
    return pair


def count(mask: Bools) -> Ints:
    """How many are true along the last axis."""
    counts: Ints = mask.sum(axis=-1, dtype=np.int64)
    return counts
