"""Seeded choices of rows. Each returns positions in file order."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from woe_lib.arrays import Ints

HELD_OUT = 0.2
_MOST_STRATA = 20


@dataclass(frozen=True)
class Sampling:
    """How rows are drawn from the `available` ones of `pool` that meet `where`."""

    available: int
    pool: str
    seed: int
    where: str | None = None

    def draw(self, rows: int | Literal["all"]) -> tuple[Ints, Ints]:
        """The positions drawn, and the turn of each. A larger sample contains a smaller one."""
        order = np.random.default_rng(self.seed).permutation(self.available)
        drawn = order if rows == "all" else order[:rows]
        turns = np.argsort(drawn)
        return drawn[turns], turns

    def rule(self, count: int) -> str:
        """A sentence on how the first `count` rows were chosen."""
        pool = f"{self.available:,} {self.pool}"
        if self.where is not None:
            pool += f" where {' '.join(self.where.split())}"
        if count >= self.available:
            return f"All {pool}."
        return f"A random sample of {count:,} of the {pool}, seed {self.seed}."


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
