"""Computes coalition values for any model, by calling it."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from woe_lib.arrays import Bools, Floats, Ints
from woe_lib.explainers.engines.coalitions import Coalitions
from woe_lib.models.outputs import require_finite

_BATCH_CELLS = 4_000_000


class ModelGame:
    """Implements `Game` by mixing rows after `transform`. `owner` has each column's feature."""

    def __init__(
        self,
        background: Floats,
        transform: Callable[[Floats], Floats],
        owner: Ints,
        predict: Callable[[Floats], Floats],
    ) -> None:
        self._background, self._columns = background, transform(background)
        self._transform, self._owner, self._predict = transform, owner, predict

    def values(self, row: Floats, output: int, players: Ints, coalitions: Coalitions) -> Floats:
        totals = np.zeros(len(coalitions))
        batch: list[tuple[slice, Any, Floats]] = []
        cells = 0
        for mixture in self._mixtures(row, players, coalitions):
            batch.append(mixture)
            cells += mixture[2].size
            if cells >= _BATCH_CELLS // 2:
                self._add(batch, output, totals)
                batch, cells = [], 0
        if batch:
            self._add(batch, output, totals)
        return totals / len(self._background)

    def _mixtures(
        self, row: Floats, players: Ints, coalitions: Coalitions
    ) -> Iterator[tuple[slice, Any, Floats]]:
        """Yields a slice of the coalitions, each one's index in the mixed rows, and those rows."""
        own = self._transform(row[None])[0]
        equal = (row == self._background) | (np.isnan(row) & np.isnan(self._background))
        step = max(1, 4 * _BATCH_CELLS // max(len(own), len(row)))
        for start in range(0, len(coalitions), step):
            part = slice(start, start + step)
            by_feature = np.zeros((len(coalitions.packed[part]), len(row)), dtype=bool)
            by_feature[:, players] = coalitions.masks[part]
            masks = by_feature.take(self._owner, axis=1)
            for other, same in zip(self._columns, equal[:, players], strict=True):
                distinct, which = _distinct(coalitions.numbers[part], same)
                yield part, which, np.where(masks[distinct], own, other)

    def _add(self, batch: list[tuple[slice, Any, Floats]], output: int, totals: Floats) -> None:
        rows = np.concatenate([mixed for *_, mixed in batch]) if len(batch) > 1 else batch[0][2]
        outputs, start = require_finite(self._predict(rows))[:, output], 0
        for part, which, mixed in batch:
            totals[part] += outputs[start : start + len(mixed)][which]
            start += len(mixed)


def _distinct(numbers: Ints, same: Bools) -> tuple[Any, Any]:
    """Returns the coalitions that give distinct mixed rows, and each one's index among them.

    Two give the same row if they differ only where the row and the background row are the `same`.
    """
    if len(same) > 63 or not same.any():
        return slice(None), slice(None)
    which, keys = pd.factorize(numbers & (1 << np.flatnonzero(~same)).sum())
    distinct = np.empty(len(keys), dtype=np.int64)
    distinct[which] = np.arange(len(numbers))
    return distinct, which
