"""Defines the protocol that every explanation method follows."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import ClassVar, Generic, TypeVar

import numpy as np
import pandas as pd

from woe_lib import limits
from woe_lib.arrays import Bools, Floats, Ints
from woe_lib.checks.check import Check, RowCheck
from woe_lib.errors import InputError
from woe_lib.explainers.engineering import Engineering
from woe_lib.explainers.run import Run
from woe_lib.models.predictor import Cutoff, Predictor
from woe_lib.spec.method import MethodOptions

OptionsT = TypeVar("OptionsT", bound=MethodOptions)


@dataclass(frozen=True)
class Problem:
    """Holds what is explained: a model, its encoded training data, the seed and the code's folder.

    `backgrounds` has, for each `background_where`, the training rows that meet it. With
    `features_from`, its rows are raw, and reasons are given in the features of `explained`.
    """

    predictor: Predictor
    training: Floats
    seed: int
    folder: Path = Path()
    backgrounds: Mapping[str, Ints] = field(default_factory=dict)
    cutoff: Cutoff | None = None
    features_from: str | None = None

    @cached_property
    def training_frame(self) -> pd.DataFrame:
        """Returns the training data, decoded into a DataFrame."""
        return self.predictor.encoding.decode(self.training)

    @cached_property
    def engineering(self) -> Engineering | None:
        """Returns the model as it is split at `features_from`, if that is set."""
        step = self.features_from
        return Engineering(self.predictor, self.training_frame, step) if step else None

    @property
    def explained(self) -> "Problem":
        """Returns the problem in the columns that reasons are given in. Usually it is this one."""
        return self._engineered if self.features_from else self

    @property
    def features(self) -> list[str]:
        """Returns the names of the columns that reasons are given in."""
        return self.explained.predictor.encoding.features

    def explained_rows(self, rows: Floats) -> Floats:
        """Returns encoded rows as `explained` takes them."""
        return self.engineering.encode(rows) if self.engineering else rows

    def features_of(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Returns a frame of rows in the columns that reasons are given in."""
        return self.engineering.front(rows) if self.engineering else rows

    @cached_property
    def _engineered(self) -> "Problem":
        own = self.engineering
        assert own is not None
        return replace(self, predictor=own.predictor, training=own.training, features_from=None)


class Explainer(ABC, Generic[OptionsT]):
    """Applies one explanation method to one problem. A subclass needs only `stock`.

    Rows are encoded, shaped (row, feature). `outputs` gives each row's column of the model's
    output. The constructor refuses a problem that the method cannot explain. Import lime, shap
    and numba inside methods: planning an audit imports every method's module.
    """

    version: ClassVar[int] = 1
    """Raise it when a change alters the method's values, even in the last digit."""
    libraries: ClassVar[tuple[str, ...]] = ()
    """The distributions that those values depend on, besides NumPy, pandas and the model's."""
    runs_share_no_work: ClassVar[bool] = False
    """Whether `fast` is no slower when a row's runs are split among several calls."""

    def __init__(self, problem: Problem, options: OptionsT) -> None:
        self.problem = problem
        self.options = options

    @classmethod
    def check_width(cls, options: OptionsT, features: int, rows: int) -> None:
        """Raises InputError, before any slow work, if the budget is too large for such data."""

    def validate(self, rows: Floats) -> None:
        """Raises InputError, starting with the key, for rows or options that it cannot handle."""

    @abstractmethod
    def stock(self, row: Floats, output: int, run: Run) -> Floats:
        """Returns one row's attributions, as (feature,), from one plain call of the library."""

    @property
    def fast_engine(self) -> str | None:
        """Returns the name of the engine behind `fast`, or None if none covers these options."""
        return None

    @property
    def fast_block_rows(self) -> int:
        """Returns about how many rows make a few seconds of work for `fast` at 50 runs."""
        return 50

    def fast(self, rows: Floats, outputs: Ints, runs: list[Run]) -> Floats:
        """Returns what `stock` would for every row and run, as (row, run, feature)."""
        raise NotImplementedError

    def rounding(self, rows: Floats) -> float | None:
        """Returns the tolerance between `fast` and `stock`, or None to use the default."""
        return None

    def deterministic(self, rows: Floats) -> Bools:
        """Returns a (row,) mask, true where the method's construction makes every run equal."""
        return np.zeros(len(rows), dtype=bool)

    @property
    def samples(self) -> int | None:
        """Returns the sampling budget, where raising it reduces noise."""
        return None

    @property
    def slopes(self) -> bool:
        """Returns whether values are slopes, which cannot be summed or read by sign."""
        return False

    @property
    def scale(self) -> str:
        """Returns the scale of the explained output, such as "probability" or "log_odds"."""
        return self.problem.predictor.model.scale

    def predictions(self, rows: Floats, outputs: Ints) -> Floats:
        """Returns each row's explained output on `scale`, as (row,)."""
        return self.problem.predictor(rows)[np.arange(len(rows)), outputs]

    def background_rows(self, run: Run) -> Ints | None:
        """Returns the positions of the run's background in the training data, if it has one."""
        return None

    def backgrounds(self, runs: list[Run]) -> list[list[int]] | None:
        """Returns `background_rows` for every run, or None for a method with no background."""
        chosen = [self.background_rows(run) for run in runs]
        return [rows.tolist() for rows in chosen if rows is not None] or None

    def checks(self) -> list[Check]:
        """Returns the checks on this method's known traps, for this model and training data."""
        return []

    def row_checks(self, rows: Floats, outputs: Ints) -> list[RowCheck]:
        """Returns the checks on the traps that only some rows fall into."""
        return []


def check_call_size(model_rows: int, features: int) -> None:
    """Raises InputError if one call of the library would not fit in memory at this budget."""
    if model_rows * features > limits.CELLS_PER_CALL:
        raise InputError(
            f"samples asks the model for {model_rows:,} rows of {features:,} features in one "
            f"explanation, and the limit is {limits.CELLS_PER_CALL:,} cells. Lower it."
        )
