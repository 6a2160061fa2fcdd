"""Perturbs rows, by moving each number a little way along the sorted training values."""

from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from woe_lib.arrays import Floats
from woe_lib.data.columns.encoding import Encoding
from woe_lib.errors import InputError
from woe_lib.explainers.row_keys import row_keys
from woe_lib.explainers.run import Nudge
from woe_lib.names import Matcher

_Words = NDArray[np.uint64]


class Nudger:
    """Nudges one set of encoded rows, run after run.

    A value at mid-rank u becomes the training value at rank u + e, with e uniform within the
    nudge's share. Categories, missing values and values outside the training range stay.
    """

    def __init__(self, encoding: Encoding, training: Floats, rows: Floats) -> None:
        self._encoding, self._training, self._rows = encoding, training, rows
        self._ranked: dict[int, tuple[Floats, Floats]] = {}

    def __call__(self, nudge: Nudge) -> Floats:
        nudged = self._rows.copy()
        for j in movable_columns(self._encoding, nudge.columns):
            ordered, ranks = self._ranks(j)
            stream = np.random.SeedSequence([nudge.seed, j]).generate_state(1, np.uint64)
            moved = ranks + nudge.share * (2 * _uniform(self._keys ^ stream) - 1)
            inside = ~np.isnan(moved)
            at = np.clip(moved[inside] * len(ordered), 0, len(ordered) - 1).astype(np.intp)
            nudged[inside, j] = ordered[at]
        return nudged

    @cached_property
    def _keys(self) -> _Words:
        return row_keys(self._encoding, self._rows).view("<u8")[::2]

    def _ranks(self, j: int) -> tuple[Floats, Floats]:
        """Returns the sorted training values, and each row's mid-rank, or NaN if it stays."""
        if j not in self._ranked:
            seen, values = self._training[:, j], self._rows[:, j]
            ordered = np.sort(seen[np.isfinite(seen)])
            below, through = (np.searchsorted(ordered, values, side) for side in ("left", "right"))
            inside = (through > 0) & (below < len(ordered))
            ranks = (below + through) / (2 * max(len(ordered), 1))
            self._ranked[j] = ordered, np.where(inside, ranks, np.nan)
        return self._ranked[j]


def movable_columns(encoding: Encoding, names: tuple[str, ...] | None) -> list[int]:
    """Returns the positions of the columns that a nudge moves. Errors start with the spec's key."""
    numbers = [j for j, column in enumerate(encoding.columns) if column.levels is None]
    if names is None and not numbers:
        raise InputError(
            "vary.input moves numbers, and every feature is a category or has only two values. "
            "Use `vary: {model: bootstrap}`."
        )
    known = Matcher(encoding.features)
    chosen = [encoding.features.index(known.resolve(n, "vary.columns")) for n in names or ()]
    for j in set(chosen) - set(numbers):
        raise InputError(
            f'vary.columns names "{encoding.features[j]}", which is a category or has only two '
            "values, so it cannot be nudged. Remove it."
        )
    return sorted(set(chosen)) or numbers


def nudged_frame(
    encoding: Encoding, training: Floats, nudges: list[Nudge], rows: pd.DataFrame, run: int
) -> pd.DataFrame:
    """Returns `rows` as the run with this number sees them, after its nudge."""
    return encoding.decode(Nudger(encoding, training, encoding.encode(rows))(nudges[run]))


def _uniform(words: _Words) -> Floats:
    """Hashes the words to numbers from 0 up to 1, with SplitMix64's finaliser."""
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        words = (words ^ (words >> np.uint64(shift))) * np.uint64(factor)
    return np.asarray(((words ^ (words >> np.uint64(31))) >> np.uint64(11)) / 2.0**53)
