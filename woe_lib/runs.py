"""Defines `Runs`, the result of repeating an explanation."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd

from woe_lib.arrays import Ints
from woe_lib.errors import InputError
from woe_lib.run_array import RunArray


@dataclass(frozen=True, eq=False, kw_only=True)
class Runs(RunArray):
    """Holds the attributions from N runs of one explainer, and what was explained.

    values: (row, run, feature).
    features: the names along the last axis.
    seeds: one per run.
    class_labels: each row's explained class, as the model labels it. None for regression.
    predictions: (row,), the explained output on `scale`. NaN where it is not known.
    scale: "probability", "log_odds", "margin" or "value", or "unknown" for imported runs.
    deterministic: (row,), true where one computation stands for every run.
    engine: "stock", or the fast engine that ran.
    samples: the sampling budget, or None where the method has none to raise.
    slopes: true where values are slopes, which cannot be summed or read by sign.
    background_rows: (run, n) positions in the training data, or None without a background.
    index: the index of the DataFrame that was explained, or None for an array.
    varies: what differs between runs besides the seed.
    unvaried: the runs with nothing but the seed varied. None without `vary`.
    decision_changed: (row, run), true where the run's predicted class is not the unvaried row's.
        None without `vary`, and for regression.
    rows: the rows that were explained, or None where they are not known.
    nudge: given some of `rows` and a run's number, returns them as that run saw them.
    options: the method's options, or None where they are not known.
    identical_refits: true where the refits all predict alike, so that they test nothing.

    `runs[rows]` takes rows by position: a number, a slice, a list of numbers or a mask.
    """

    features: list[str]
    seeds: list[int] = field(repr=False)
    scale: str
    engine: str = "stock"
    slopes: bool = False
    background_rows: list[list[int]] | None = field(default=None, repr=False)
    index: pd.Index | None = field(default=None, repr=False)
    rows: pd.DataFrame | None = field(default=None, repr=False)
    nudge: Callable[[pd.DataFrame, int], pd.DataFrame] | None = field(default=None, repr=False)
    options: object = field(default=None, repr=False)
    identical_refits: bool = field(default=False, repr=False)

    def __getitem__(self, rows: Any) -> Self:
        return self.take(self._positions(rows))

    def take(self, rows: Ints | slice, runs: int | None = None) -> Self:
        return replace(
            super().take(rows, runs),
            index=None if self.index is None else self.index[rows],
            rows=None if self.rows is None else self.rows.iloc[rows],
        )

    def inputs(self, run: int) -> pd.DataFrame:
        """Returns the rows as run number `run` saw them."""
        if isinstance(run, bool) or not isinstance(run, Integral) or not 0 <= run < len(self.seeds):
            raise InputError(
                f"run is {run!r}. It must be a whole number from 0 to {len(self.seeds) - 1}."
            )
        if self.rows is None:
            raise InputError("These runs do not hold their rows. Use the result of `explain`.")
        seen = self.rows.copy() if self.nudge is None else self.nudge(self.rows, int(run))
        return seen if self.index is None else seen.set_axis(self.index)

    def to_frame(self) -> pd.DataFrame:
        """Returns a line per row, run and feature: row_id, row_label, run, seed, feature, value.

        `row_id` is the row's position, as in `weigh`. `row_label` is left out without an `index`.
        """
        row, run, feature = np.indices(self.values.shape).reshape(3, -1)
        labels = {} if self.index is None else {"row_label": self.index.to_flat_index()[row]}
        return pd.DataFrame(
            {
                "row_id": pd.RangeIndex(len(self)).astype(str)[row],
                **labels,
                "run": run,
                "seed": np.asarray(self.seeds)[run],
                "feature": pd.Index(self.features)[feature],
                "value": self.values.ravel(),
            }
        )

    def _positions(self, rows: Any) -> Ints:
        wanted = "Runs takes rows by position: a number, a slice, a list of numbers or a mask."
        if isinstance(rows, tuple) or rows is None:
            raise InputError(f"{wanted} For runs or features, index `values`.")
        try:
            positions: Ints = np.atleast_1d(np.arange(len(self))[rows])
        except (IndexError, TypeError) as error:
            if isinstance(rows, Integral):
                # Iteration ends on an IndexError.
                raise IndexError(f"There is no row {rows} among {len(self):,}.") from None
            raise InputError(f"{wanted} It has {len(self):,} rows: {error}.") from None
        if positions.ndim != 1:
            raise InputError(wanted)
        return positions
