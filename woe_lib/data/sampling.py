"""Draws seeded samples of rows, as positions in file order."""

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
    """Draws a sample from the `available` rows that meet `where`. `pool` names them in words."""

    available: int
    pool: str
    seed: int
    where: str | None = None

    def draw(self, rows: int | Literal["all"]) -> tuple[Ints, Ints]:
        """Returns the sampled positions, and each one's rank in the draw.

        A larger sample contains every smaller one.
        """
        order = np.random.default_rng(self.seed).permutation(self.available)
        drawn = order if rows == "all" else order[:rows]
        turns = np.argsort(drawn)
        return drawn[turns], turns

    def rule(self, count: int) -> str:
        """Returns a sentence that says how a sample of `count` rows was chosen."""
        pool = f"{self.available:,} {self.pool}"
        if self.where is not None:
            pool += f" where {' '.join(self.where.split())}"
        if count >= self.available:
            return f"All {pool}."
        return f"A random sample of {count:,} of the {pool}, seed {self.seed}."


def hold_out(target: pd.Series, seed: int) -> Ints:
    """Returns the positions to hold out: a fifth of each class, or of all rows in regression.

    No row is taken from a class of one or two. If that leaves too few, classes are ignored.
    """
    order = np.random.default_rng([seed, 1]).permutation(len(target))
    classes, labels = pd.factorize(target)
    if len(labels) <= _MOST_STRATA or not is_numeric_dtype(target):
        shuffled = pd.Series(classes[order])
        rank = shuffled.groupby(shuffled).cumcount().to_numpy()
        held = order[rank < np.round(HELD_OUT * np.bincount(classes))[shuffled]]
        if 2 * len(held) >= HELD_OUT * len(target):
            return np.sort(held)
    return np.sort(order[: round(HELD_OUT * len(target))])
