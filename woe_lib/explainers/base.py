"""The protocol that every explanation method follows."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, Literal, TypeVar

import numpy as np
import pandas as pd

from woe_lib.arrays import Bools, Floats, Ints
from woe_lib.findings.finding import Finding
from woe_lib.models.predictor import Predictor
from woe_lib.options import Options


class MethodOptions(Options):
    method: str
    engine: Literal["auto", "stock"] = "auto"
    """`stock` makes one plain library call per row and run."""


OptionsT = TypeVar("OptionsT", bound=MethodOptions)


@dataclass(frozen=True)
class Problem:
    """What is explained: a model, its encoded training data, and the audit's seed."""

    predictor: Predictor
    training: Floats
    seed: int

    @cached_property
    def training_frame(self) -> pd.DataFrame:
        return self.predictor.encoding.decode(self.training)


class Explainer(ABC, Generic[OptionsT]):
    """One method on one problem. Only `stock` is required.

    Rows are encoded, shaped (row, feature). `outputs` gives each row's column of the model's
    output. The constructor refuses a problem that the method cannot explain. Import lime, shap
    and numba inside methods: reading a spec imports every method's module.
    """

    slopes = False

    def __init__(self, problem: Problem, options: OptionsT) -> None:
        self.problem = problem
        self.options = options

    @abstractmethod
    def stock(self, row: Floats, output: int, seed: int) -> Floats:
        """(feature,): one plain call of the library."""

    @property
    def fast_engine(self) -> str | None:
        """The name of the engine behind `fast`, or None if none covers these options."""
        return None

    def fast(self, rows: Floats, outputs: Ints, seeds: list[int]) -> Floats:
        """(row, run, feature): what `stock` returns for every row and seed."""
        raise NotImplementedError

    def deterministic(self, rows: Floats) -> Bools:
        """(row,): true where the method's construction makes every run equal."""
        return np.zeros(len(rows), dtype=bool)

    @property
    def samples(self) -> int | None:
        """The sampling budget, where raising it reduces noise."""
        return None

    @property
    def scale(self) -> str:
        return self.problem.predictor.model.scale

    def predictions(self, rows: Floats, outputs: Ints) -> Floats:
        """(row,): the explained output, on `scale`."""
        return self.problem.predictor(rows)[np.arange(len(rows)), outputs]

    def background_rows(self, seed: int) -> Ints | None:
        """The training rows that the run with this seed uses as background."""
        return None

    def findings(self) -> list[Finding]:
        """Traps of this method on this problem."""
        return []
