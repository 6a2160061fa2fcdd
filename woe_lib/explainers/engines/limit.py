"""Describes the distribution of LIME's weighted samples, which its limit needs for any model."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from woe_lib.arrays import Floats, Ints
from woe_lib.explainers.engines.bins import Bins

_PROBE_CELLS = 4_000_000
# Far below what changes a result, and far enough above zero to divide by its square.
_LEAST_DISCOUNT = 1e-100


class Kernel:
    """Weights lime's bins by its kernel, which discounts a sample once for each bin that differs.

    Flat arrays have a slot for each bin of each feature, then one for a row in none of them.
    A feature's slots begin at `starts`.

    inside, outside: the weighted probability of the row's own bin, and of all the others.
    """

    def __init__(self, features: list[Bins], width: float) -> None:
        self.features = features
        self.discount = max(float(np.exp(-0.5 / width / width)), _LEAST_DISCOUNT)
        self.starts: Ints = np.cumsum([0, *(len(bins) + 1 for bins in features)])
        self.shares: Floats = np.concatenate([[*bins.shares, 0.0] for bins in features])
        others = self.discount * (1 - self.shares)
        self.inside = self.shares / (self.shares + others)
        self.outside = others / (self.shares + others)

    def masses(self, own: Ints) -> tuple[Floats, Floats]:
        """Returns `inside` and `outside` for the rows' `own` bins, each as (row, feature)."""
        slots = own + self.starts[:-1]
        return self.inside[slots], self.outside[slots]

    def distributions(self, own: Ints) -> tuple[Floats, Floats, Floats]:
        """Returns one row's weighted probability by slot, then that inside and outside its bins.

        For a feature with no bin on one side, all three are the same.
        """
        sizes, mine = np.diff(self.starts), np.zeros(len(self.shares), dtype=bool)
        mine[own + self.starts[:-1]] = True

        def totals(weights: Floats) -> Floats:
            return np.repeat(np.add.reduceat(weights, self.starts[:-1]), sizes)

        inside, outside = self.shares * mine, self.shares * ~mine
        whole, split = inside + self.discount * outside, totals(inside) * totals(outside) > 0
        inside, outside = np.where(split, inside, whole), np.where(split, outside, whole)
        return whole / totals(whole), inside / totals(inside), outside / totals(outside)


class Limit(Protocol):
    """Computes a model's exact mean margin over lime's samples."""

    def expectation(self, shares: Floats, margin: int) -> float:
        """Returns the mean margin when each feature's bin is drawn by `shares`, given by slot."""

    def contrasts(self, shares: Floats, first: Floats, second: Floats, margin: int) -> Floats:
        """Returns, by feature, `expectation` with it alone drawn by `first`, less by `second`."""

    def effects(self, own: Ints, margin: int) -> tuple[Floats, Floats]:
        """Returns the effects (row, feature) and the mean margin (row,), under the kernel.

        An effect is the mean margin inside the row's bin less that outside it. It is 0 if either
        side has no bin.
        """


class Probe:
    """Sends values of every feature through the model's preprocessing, in shared calls."""

    def __init__(self, transform: Callable[[Floats], Floats], owner: Ints, filler: Floats) -> None:
        self._transform, self._filler = transform, filler
        self.owner = owner
        ends = np.bincount(owner, minlength=len(filler)).cumsum()
        self.owned = np.split(np.argsort(owner, kind="stable"), ends[:-1])

    def __call__(self, values: dict[int, Floats]) -> dict[int, Floats]:
        """Returns, for each feature given, the preprocessed columns it owns: (value, column)."""
        found = {j: np.empty((len(own), len(self.owned[j]))) for j, own in values.items()}
        longest = max(map(len, values.values()), default=0)
        step = max(1, _PROBE_CELLS // max(len(self.owner), len(self._filler)))
        for start in range(0, longest, step):
            rows = np.tile(self._filler, (min(step, longest - start), 1))
            parts = {j: own[start : start + step] for j, own in values.items()}
            for j, part in parts.items():
                rows[: len(part), j] = part
            columns = self._transform(rows)
            for j, part in parts.items():
                found[j][start : start + step] = columns[: len(part), self.owned[j]]
        return found
