"""Searches half of the rows for regions that fall short, and tests them on the other half."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import ROUND_FLOOR, Decimal
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from woe_lib.stats.drift import holm
from woe_lib.stats.types import Bools, Floats, Ints

SIGNIFICANCE = 0.05
FEWEST_ROWS = 100
MOST_REGIONS = 3
# A column's values have the codes below `GAP`, and a missing one has `GAP`.
GAP = 32
_DEPTH = 3
_MOST_LEVELS = 3
_MOST_SEARCHED = 10_000
_LEAST_LEAF = 10
# In a large audit even a tiny gap is significant. A region must be worse by this factor or amount.
_TIMES_WORSE, _POINTS_WORSE = 1.5, 0.1

Box = dict[int, Bools]
"""By column, the codes (code,) that lie inside."""


@dataclass(frozen=True)
class Contrast:
    """Counts the rows inside a region and outside it, and how many of each fall short."""

    rows: int
    short: int
    rest_rows: int
    rest_short: int

    @classmethod
    def of(cls, inside: Bools, short: Bools) -> "Contrast":
        """Builds the counts from two (row,) masks."""
        counts = (inside, inside & short, ~inside, ~inside & short)
        return cls(*(int(each.sum()) for each in counts))

    @property
    def share(self) -> float:
        """Returns the share of the region's rows that fall short."""
        return self.short / max(self.rows, 1)

    @property
    def rest_share(self) -> float:
        """Returns the share of the other rows that fall short."""
        return self.rest_short / max(self.rest_rows, 1)


class _Split(NamedTuple):
    gain: float
    column: int
    left: Bools


def cuts_of(values: Floats) -> Floats:
    """Returns round numbers that part `values` into fewer than `GAP` bins of about equal size."""
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    below, cuts = counts.cumsum()[:-1], set()
    if not len(below):
        return np.empty(0)
    step = counts.sum() / GAP
    for nearest in {int(np.abs(below - step * n).argmin()) for n in range(1, GAP)}:
        near = np.flatnonzero(np.abs(below - below[nearest]) <= step / 3)
        cuts.add(_roundest(float(distinct[near[0]]), float(distinct[near[-1] + 1])))
    return np.array(sorted(cuts))


def candidate_regions(
    codes: Ints, ordered: Bools, short: Bools, seed: int
) -> list[tuple[Box, Contrast]]:
    """Returns the tree leaves that do badly on half of the rows, with counts from the other half.

    `codes` is (row, column), and `ordered` (column,) marks those whose codes are bins of a number.
    """
    order = np.random.default_rng([seed, len(short)]).permutation(len(short))
    searched, tested = np.split(order, [min(len(short) // 2, _MOST_SEARCHED)])
    seen, fell = codes[searched], short[searched]
    found = []
    for box in _grow(seen, ordered, fell, {}, _DEPTH)[1]:
        inside = within(box, seen)
        if box and fell[inside].mean() > fell.mean():
            # A rule takes in gaps only where the search met some.
            for column, allowed in box.items():
                box[column] = np.r_[allowed[:GAP], (seen[inside, column] == GAP).any()]
            found.append((box, Contrast.of(within(box, codes)[tested], short[tested])))
    return found


def within(box: Box, codes: Ints) -> Bools:
    """Returns a (row,) mask of the rows whose `codes` lie inside the box."""
    inside = np.ones(len(codes), dtype=np.bool_)
    for column, allowed in box.items():
        inside &= allowed[codes[:, column]]
    return inside


def adjusted_p_values(
    contrasts: Sequence[Contrast], level: float = SIGNIFICANCE
) -> dict[int, float]:
    """Returns the adjusted p-values, by position and smallest first, of the clearly worse regions.

    The test is Fisher's, one-sided, and Holm's adjustment is over all of `contrasts`.
    """
    if not contrasts:
        return {}
    raw = np.array([*_fisher(contrasts)])
    adjusted = holm(raw)
    return {
        at: float(adjusted[at])
        for at in np.argsort(raw, kind="stable").tolist()
        if adjusted[at] <= level and _matters(contrasts[at])
    }


def _fisher(contrasts: Sequence[Contrast]) -> Iterable[float]:
    from scipy.stats import hypergeom

    for each in contrasts:
        total, short = each.rows + each.rest_rows, each.short + each.rest_short
        yield float(hypergeom.sf(each.short - 1, total, short, each.rows))


def _matters(contrast: Contrast) -> bool:
    rest = contrast.rest_share
    return contrast.share >= min(rest * _TIMES_WORSE, rest + _POINTS_WORSE)


def _grow(
    codes: Ints, ordered: Bools, short: Bools, box: Box, depth: int
) -> tuple[float, list[Box]]:
    """Returns a pruned tree's gain, less a penalty for each split, and its leaves."""
    if not depth or (split := _best_split(codes, ordered, short)) is None:
        return 0, [box]
    # About what the best split of pure noise gains.
    gain, leaves = split.gain - (np.log(codes.shape[1]) + 3.5), list[Box]()
    for side in (split.left, ~split.left):
        rows = side[codes[:, split.column]]
        narrower = box | {split.column: side & box.get(split.column, side)}
        more, own = _grow(codes[rows], ordered, short[rows], narrower, depth - 1)
        gain, leaves = gain + more, leaves + own
    # The first split always stands, since the other half of the rows will judge it.
    return (gain, leaves) if gain > 0 or not box else (0, [box])


def _best_split(codes: Ints, ordered: Bools, short: Bools) -> _Split | None:
    """Returns the split that gains most log-likelihood, or None.

    It is at a threshold, with missing values on either side, or sets a few categories apart.
    """
    total, fell, (width, bins) = len(short), int(short.sum()), (codes.shape[1], GAP + 1)
    if fell in (0, total) or not width:
        return None
    cells = codes + np.arange(width) * bins
    rows, shorts = (
        np.bincount(each.ravel(), minlength=width * bins).reshape(width, bins)
        for each in (cells, cells[short])
    )
    excess = (shorts - rows * fell / total) / np.sqrt(np.maximum(rows, 1))
    by_excess = np.where(rows > 0, np.stack([-excess, excess]), np.inf).argsort(kind="stable")
    by_size = np.stack([np.arange(bins), np.roll(np.arange(bins), 1)])[:, None]
    orders = np.where(ordered[:, None], by_size, by_excess)
    left, left_short = (np.take_along_axis(a[None], orders, -1).cumsum(-1) for a in (rows, shorts))
    gains = _fit(left, left_short) + _fit(total - left, fell - left_short) - _fit(total, fell)
    allowed = (np.minimum(left, total - left) >= _LEAST_LEAF) & (
        ordered[:, None] | (np.arange(bins) < _MOST_LEVELS)
    )
    if not allowed.any():
        return None
    way, column, last = np.unravel_index(np.where(allowed, gains, -1).argmax(), gains.shape)
    taken = np.isin(np.arange(bins), orders[way, column, : last + 1])
    return _Split(float(gains[way, column, last]), int(column), taken)


def _fit(rows: Ints | int, short: Ints | int) -> Floats:
    return np.asarray(xlogy(short, short) + xlogy(rows - short, rows - short) - xlogy(rows, rows))


def _roundest(above: float, up_to: float) -> float:
    """Returns the number with the fewest digits that is over `above` and at most `up_to`."""
    if above < 0 <= up_to:
        return 0.0
    if np.isinf(up_to):
        up_to = min(2 * above + 1, float(np.finfo(np.float64).max))
    top = Decimal(repr(up_to))
    for digits in range(17):
        unit = Decimal(1).scaleb(top.adjusted() - digits)
        if (cut := float(top.quantize(unit, ROUND_FLOOR))) > above:
            return cut
    return up_to
