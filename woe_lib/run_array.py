"""Defines the container for an explainer's attributions over several runs."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self, TypeVar

import numpy as np

from woe_lib.arrays import Bools, Floats, Ints

Variation = Literal["input", "model"]
_Array = TypeVar("_Array", Floats, Bools)


@dataclass(frozen=True, eq=False, kw_only=True)
class RunArray:
    """Holds the runs of some rows. Explainers return it, tiles store it, and hypotheses weigh it.

    values: the attributions, as (row, run, feature).
    predictions: (row,), the explained output. NaN where it is not known.
    deterministic: (row,), true where one computation stands for every run.
    class_labels: each row's explained class, or None for regression. Empty where not needed.
    counts: (row,), each row's own number of runs, past which `values` is not read. None where
        every row has them all.
    decision_changed: (row, run), true where the run's predicted class is not the unvaried row's.
        None for regression, and where only the seed varies.
    run_predictions: (row, run), the explained output of each run's own input and model. None
        where only the seed varies, or it was not asked for.

    The other fields are needed only to weigh the runs, and to find why a row falls short.

    sequential: whether the runs were added look by look, as under `runs: auto`.
    samples: the explainer's sampling budget, or None where it has none to raise.
    varies: what differs between runs besides the seed.
    unvaried: other runs, in which nothing but the seed varies.
    fixed_background: the same runs with a resampled background held fixed.
    held_out: further runs that choose a `mean` reference and are not counted.
    first_varied: (row,), the first run in which a nudge moves anything that the model uses.
    """

    values: Floats = field(repr=False)
    predictions: Floats = field(repr=False)
    deterministic: Bools = field(repr=False)
    class_labels: list[Any] = field(default_factory=list, repr=False)
    counts: Ints | None = field(default=None, repr=False)
    decision_changed: Bools | None = field(default=None, repr=False)
    run_predictions: Floats | None = field(default=None, repr=False)
    sequential: bool = field(default=False, repr=False)
    samples: int | None = None
    varies: tuple[Variation, ...] = ()
    unvaried: Self | None = field(default=None, repr=False)
    fixed_background: Floats | None = field(default=None, repr=False)
    held_out: Floats | None = field(default=None, repr=False)
    first_varied: Ints | None = field(default=None, repr=False)

    def __len__(self) -> int:
        return len(self.values)

    @property
    def run_counts(self) -> Ints:
        """Returns the number of runs that each row has, as (row,)."""
        return np.full(len(self), self.values.shape[1]) if self.counts is None else self.counts

    @property
    def varied(self) -> Bools:
        """False for each row that a nudge was meant to change, and left as it was in every run."""
        first = (
            np.zeros(len(self), dtype=np.int64) if self.first_varied is None else self.first_varied
        )
        return first < self.run_counts

    def take(self, rows: Ints | slice, runs: int | None = None) -> Self:
        """Returns some of the rows. With `runs`, each keeps only its first so many runs."""

        def part(array: _Array | None, runs: int | None) -> _Array | None:
            return None if array is None else array[rows, :runs]

        positions = np.arange(len(self))[rows].tolist() if self.class_labels else []
        return replace(
            self,
            values=self.values[rows, :runs],
            predictions=self.predictions[rows],
            deterministic=self.deterministic[rows],
            class_labels=[self.class_labels[at] for at in positions],
            counts=None if self.counts is None or runs else self.counts[rows],
            decision_changed=part(self.decision_changed, runs),
            run_predictions=part(self.run_predictions, runs),
            unvaried=None if self.unvaried is None else self.unvaried.take(rows),
            fixed_background=part(self.fixed_background, runs),
            held_out=part(self.held_out, None),
            first_varied=None if self.first_varied is None else self.first_varied[rows],
        )

    def by_count(self) -> Iterator[tuple[Ints | slice, Self]]:
        """Yields the positions and the runs of each group of rows with the same number of runs."""
        if not len(self):
            return
        if self.counts is None:
            yield slice(None), self
            return
        lengths = np.unique(self.counts).tolist()
        for runs in lengths:
            rows = slice(None) if len(lengths) == 1 else np.flatnonzero(self.counts == runs)
            yield rows, self.take(rows, runs)
