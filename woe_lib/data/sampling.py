"""Seeded choices of rows. Each returns positions in file order."""

from typing import Literal

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from woe_lib.arrays import Ints

HELD_OUT = 0.2
_MOST_STRATA = 20


def sample(available: int, rows: int | Literal["all"], seed: int) -> Ints:
    """A larger sample with the same seed contains a smaller one."""
    if rows == "all":
        return np.arange(available)
    return np.sort(np.random.default_rng(seed).permutation(available)[:rows])


def hold_out(target: pd.Series, seed: int) -> Ints:
    """A fifth of each class, or of all rows for a quantity. A class of one or two stays whole."""
    order = np.random.default_rng([seed, 1]).permutation(len(target))
    classes, labels = pd.factorize(target)
    if len(labels) <= _MOST_STRATA or not is_numeric_dtype(target):
        shuffled = pd.Series(classes[order])
        rank = shuffled.groupby(shuffled).cumcount().to_numpy()
        held = order[rank < np.round(HELD_OUT * np.bincount(classes))[shuffled]]
        if 2 * len(held) >= HELD_OUT * len(target):
            return np.sort(held)
    return np.sort(order[: round(HELD_OUT * len(target))])
