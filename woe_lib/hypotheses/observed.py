"""One explainer's runs of some rows, with the uncounted runs that go with them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal, Self, TypeVar

import numpy as np

from woe_lib.arrays import Bools, Floats, Ints

Variation = Literal["input", "model"]
_Array = TypeVar("_Array", Floats, Bools)


@dataclass(frozen=True, eq=False, kw_only=True)
class Observed:
    """values: finite attributions (row, run, column).
    predictions, deterministic: (row,).
    counts: (row,), each row's own number of runs, past which `values` is not read. None where
        every row has them all.
    sequential: whether the runs were added look by look, as under `runs: auto`.
    samples: the explainer's budget, or None where it has none to raise.
    fixed_background: the same runs with the background held fixed. One run stands for all.
    held_out: further runs that choose a `mean` reference and are not counted.
    varies: what differs between runs besides the seed.
    unvaried: the runs with nothing but the seed varied.
    decision_changed: (row, run), true where the predicted class is not the unvaried row's.
    """

    values: Floats
    predictions: Floats
    deterministic: Bools
    counts: Ints | None = None
    sequential: bool = False
    samples: int | None = None
    fixed_background: Floats | None = None
    held_out: Floats | None = None
    varies: tuple[Variation, ...] = ()
    unvaried: Self | None = None
    decision_changed: Bools | None = None

    def __len__(self) -> int:
        return len(self.values)

    def only(self, rows: Ints | slice, runs: int | None = None) -> Self:
        """Some of the rows. With `runs`, only that many runs of each, which all must have."""

        def part(array: _Array | None, runs: int | None) -> _Array | None:
            return None if array is None else array[rows, :runs]

        return replace(
            self,
            values=self.values[rows, :runs],
            predictions=self.predictions[rows],
            deterministic=self.deterministic[rows],
            counts=None if self.counts is None or runs else self.counts[rows],
            fixed_background=part(self.fixed_background, runs),
            held_out=part(self.held_out, None),
            unvaried=None if self.unvaried is None else self.unvaried.only(rows),
            decision_changed=part(self.decision_changed, runs),
        )

    def by_count(self) -> Iterator[tuple[Ints | slice, Self]]:
        """The rows that have the same number of runs, with their positions."""
        if not len(self):
            return
        if self.counts is None:
            yield slice(None), self
            return
        lengths = np.unique(self.counts).tolist()
        for runs in lengths:
            rows = slice(None) if len(lengths) == 1 else np.flatnonzero(self.counts == runs)
            yield rows, self.only(rows, runs)
