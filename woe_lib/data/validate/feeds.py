"""Looks for columns that arrive in another unit than in training, or under each other's names."""

from collections.abc import Collection, Iterator
from itertools import combinations

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from woe_lib.checks.check import Check
from woe_lib.checks.feeds import ChangedUnits, SwappedColumns

_FEWEST_ROWS, _MOST_ROWS = 30, 5000
# Months for years is the smallest change of unit that no choice of applicants is likely to mimic.
_LEAST_FACTOR = 8
# Two samples of 30 rows from one distribution are seldom this far apart.
_FAR = 0.3
_MOST_SUSPECTS = 30


def check_feeds(
    training: pd.DataFrame, audit: pd.DataFrame, categorical: Collection[str]
) -> list[Check]:
    """Returns the checks for swapped columns and changed units, on tables with the same columns."""
    old, new = (
        {str(name): _some(values) for name, values in each.items()} for each in (training, audit)
    )
    enough = [name for name in old if min(len(old[name]), len(new[name])) >= _FEWEST_ROWS]
    moved = {name: far for name in enough if (far := _distance(old[name], new[name])) > _FAR}
    suspects = sorted(moved, key=lambda name: -moved[name])[:_MOST_SUSPECTS]
    pairs = [*_swapped(suspects, moved, old, new)]
    swapped = {name for pair in pairs for name in pair}
    factors = {
        name: factor
        for name in enough
        if name not in (*swapped, *categorical) and (factor := _factor(old[name], new[name]))
    }
    return [SwappedColumns(pairs, len(audit)), ChangedUnits(factors, len(audit))]


def _some(values: pd.Series) -> pd.Series:
    return values.iloc[:: max(1, len(values) // _MOST_ROWS)].dropna()


def _distance(first: pd.Series, second: pd.Series) -> float:
    """Returns the Kolmogorov-Smirnov distance of numbers, or the total variation of words."""
    if is_numeric_dtype(first) != is_numeric_dtype(second):
        return 1
    kind = float if is_numeric_dtype(first) else str
    shares = [each.astype(kind).value_counts(normalize=True) for each in (first, second)]
    gaps = shares[0].sub(shares[1], fill_value=0).sort_index()
    return float(gaps.cumsum().abs().max() if kind is float else gaps.abs().sum() / 2)


def _swapped(
    suspects: list[str],
    moved: dict[str, float],
    old: dict[str, pd.Series],
    new: dict[str, pd.Series],
) -> Iterator[tuple[str, str]]:
    for first, second in combinations(suspects, 2):
        crossed = max(_distance(old[first], new[second]), _distance(old[second], new[first]))
        if crossed < min(moved[first], moved[second]) / 2:
            yield first, second


def _factor(old: pd.Series, new: pd.Series) -> float | None:
    """Returns the factor by which a column's size and its spread have both changed, if large."""
    if not is_numeric_dtype(old) or min(old.nunique(), new.nunique()) < 3:
        return None
    before, now = (each[each != 0].astype(float).abs().to_numpy() for each in (old, new))
    if min(len(before), len(now)) < _FEWEST_ROWS:
        return None
    ratios = np.quantile(now, (0.1, 0.5, 0.9)) / np.quantile(before, (0.1, 0.5, 0.9))
    sizes = np.abs(np.log(ratios))
    one_way = (ratios > 1).all() or (ratios < 1).all()
    large = sizes[1] >= np.log(_LEAST_FACTOR) and sizes.min() >= np.log(_LEAST_FACTOR / 2)
    return float(ratios[1]) if one_way and large else None
