"""Selects a set of features from attributions. The last axis is always the feature."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from woe_lib.stats.types import Bools, Floats, Ints, Sign

ROUNDING = 1e-12
# Shares this close are level, since single precision could put them in either order.
LEVEL = 1e-5
NO_FEATURE = -1


class Selection(NamedTuple):
    """Holds `selected` (..., feature) and `tied` (...), true where the cut splits equal shares."""

    selected: Bools
    tied: Bools


def sum_groups(values: Floats, members: Sequence[Sequence[int]]) -> Floats:
    """Sums the columns of each group with their signs, from (..., column) to (..., group)."""
    starts = np.cumsum([0, *map(len, members[:-1])])
    return np.add.reduceat(values[..., np.concatenate(members)], starts, axis=-1)


def to_shares(values: Floats, sign: Sign = "absolute", predictions: Floats | None = None) -> Floats:
    """Scales each run's attributions to sum 1, or to all zeros where none counts.

    With `predictions` (row,), `values` is (row, run, feature), and an attribution that is only
    rounding error beside the row's prediction is zero. A NaN prediction is one that is not known.
    """
    if sign == "absolute":
        shares = np.abs(values)
    else:
        shares = np.maximum(values if sign == "positive" else -values, 0.0)
        # Where nothing else has that sign, a rounding error would be all of the reasons.
        shares *= shares > ROUNDING * np.abs(values).max(axis=-1, keepdims=True)
    if predictions is not None:
        shares *= shares > ROUNDING * np.fmax(np.abs(predictions), 0)[:, None, None]
    totals = shares.sum(axis=-1, keepdims=True)
    shares /= np.where(totals > 0, totals, 1.0)
    shares *= shares >= ROUNDING
    return shares


def select(shares: Floats, *, top_k: int | None = None, tau: float | None = None) -> Selection:
    """Selects the `top_k` largest shares, or the fewest whose sum reaches `tau`, never a zero."""
    width = shares.shape[-1]
    flat = shares.reshape(-1, width)
    falling = np.sort(flat, axis=1)[:, ::-1]
    wanted = top_k if tau is None else count(falling.cumsum(axis=1) < tau - ROUNDING) + 1
    if wanted is None:
        raise TypeError("select needs top_k or tau")
    sizes = np.minimum(wanted, count(flat > 0))
    cut = falling[np.arange(len(flat)), np.maximum(sizes - 1, 0), None]

    selected = (flat >= cut - ROUNDING) & (flat > 0)
    tied = count(selected) > sizes
    if tied.any():
        # Where too many shares are level with the cut, the earlier columns take the places left.
        above = flat[tied] > cut[tied] + ROUNDING
        level = selected[tied] & ~above
        places = sizes[tied] - count(above)
        selected[tied] = above | (level & (level.cumsum(axis=1) <= places[:, None]))
    return Selection(selected.reshape(shares.shape), tied.reshape(shares.shape[:-1]))


def mean_of(shares: Floats) -> Floats:
    """Returns the mean of shares (row, run, feature) as (row, feature), scaled to sum 1."""
    # Empty runs leave the mean short of 1, which could put tau out of reach.
    return to_shares(shares.mean(axis=1))


def ranked(shares: Floats, selected: Bools) -> Ints:
    """Returns the positions of the selected features, strongest first, as (..., place).

    There are as many places as the longest set needs, and `NO_FEATURE` fills the rest. Tied
    shares are taken in column order.
    """
    sizes, width = count(selected), shares.shape[-1]
    places = int(sizes.max(initial=0))
    keys = np.where(selected, -shares, 1.0)
    order = keys.argsort(axis=-1)[..., :places]
    rising = np.take_along_axis(keys, order, axis=-1)
    if not (steps := rising[..., 1:] - rising[..., :-1] > ROUNDING).all():
        order[..., 1:] += steps.cumsum(axis=-1) * width
        order = np.sort(order, axis=-1) % width
    return np.where(np.arange(places) < sizes[..., None], order, NO_FEATURE)


def ranks(shares: Floats, selected: Bools) -> Ints:
    """Returns each selected feature's place from 1, and 0 for the others, as (..., feature)."""
    order, width = ranked(shares, selected), shares.shape[-1]
    # `NO_FEATURE` writes to the extra place at the end.
    places = np.zeros((*shares.shape[:-1], width + 1), dtype=np.int64)
    np.put_along_axis(places, order, np.arange(1, order.shape[-1] + 1), axis=-1)
    return places[..., :width]


def tied_inside(shares: Floats, selected: Bools) -> Bools:
    """Returns, as (...), whether two selected features tie, so that column order ranks them."""
    rising = np.sort(np.where(selected, shares, np.nan), axis=-1)
    return count(np.diff(rising, axis=-1) <= ROUNDING) > 0


def margin(shares: Floats, selected: Bools) -> Floats:
    """Returns the smallest selected share minus the largest other one, as (...).

    NaN where no feature is selected, or all are.
    """
    last = np.where(selected, shares, np.inf).min(axis=-1)
    first = np.where(selected, -np.inf, shares).max(axis=-1)
    return np.where(np.isfinite(last - first), np.maximum(last - first, 0.0), np.nan)


def at_the_cut(shares: Floats, selected: Bools, *, ordered: bool = False) -> Bools:
    """Returns the weakest selected feature and the strongest other one, as a (row, feature) mask.

    Where all are selected these are the two weakest, and where none is, the two strongest.
    Where order counts, every place is a cut, and the closest of them is taken.
    """
    order = np.argsort(-shares, axis=1, kind="stable")
    last = np.clip(count(selected), 1, shares.shape[1] - 1)
    if ordered and shares.shape[1] > 1:
        gaps = -np.diff(np.take_along_axis(shares, order, axis=1), axis=1)
        gaps[np.arange(gaps.shape[1]) >= last[:, None]] = np.inf
        last = gaps.argmin(axis=1) + 1
    pair = np.zeros_like(selected)
    rows = np.arange(len(shares))
    pair[rows, order[rows, last - 1]] = pair[rows, order[rows, last]] = True
    return pair


def count(mask: Bools) -> Ints:
    """Returns the number of true values along the last axis."""
    # Twice as quick as `sum` over a short axis.
    counts: Ints = np.einsum("...j->...", mask, dtype=np.int64)
    return counts
