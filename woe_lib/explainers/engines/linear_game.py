"""Computes a linear model's coalition values from its weights, without calling the model."""

from collections.abc import Callable

import numpy as np

from woe_lib.arrays import Floats, Ints
from woe_lib.explainers.engines.coalitions import Coalitions, linked
from woe_lib.models.model import Linear

# Small enough for the margins of one batch to stay in the processor's cache.
_BATCH_CELLS = 50_000


class LinearGame:
    """Implements `Game` for a linear model."""

    def __init__(
        self, background: Floats, transform: Callable[[Floats], Floats], owner: Ints, linear: Linear
    ) -> None:
        self._transform, self._owner, self._linear = transform, owner, linear
        self._columns = transform(background)
        self._margins = (self._columns @ linear.weights.T + linear.base).T

    def values(self, row: Floats, output: int, players: Ints, coalitions: Coalitions) -> Floats:
        change = self._transform(row[None]) - self._columns
        owned = (players[:, None] == self._owner).astype(np.float64)
        # (margin, player, background row): what the player's joining adds to the margin.
        gains = np.stack([owned @ (change * weights).T for weights in self._linear.weights])
        values = np.empty(len(coalitions))
        step = max(1, _BATCH_CELLS // self._margins.size)
        for start in range(0, len(coalitions), step):
            masks = coalitions.masks[start : start + step].astype(np.float64)
            margins = masks @ gains + self._margins[:, None]
            values[start : start + step] = linked(list(margins), self._linear.link, output).mean(1)
        return values
