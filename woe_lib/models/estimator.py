"""What every library's estimator offers to the model around it."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from woe_lib.arrays import Bools, Floats
from woe_lib.models.levels import Levels
from woe_lib.models.model import Linear, Trees
from woe_lib.models.trees.ensemble import Ensemble, Link


class Estimator(ABC):
    """A fitted estimator. Its `data` is a frame, an array or a sparse matrix.

    names, count: of its input columns, where it records them.
    categorical: positions of the columns that it treats as categories.
    levels: by position, the columns that it turns into codes itself.
    numeric: whether every other column is known to need numbers.
    finite: whether it is known to refuse infinities.
    remark: what the model's description says after the estimator's name.
    classes, scale, float32, one_vs_all: as for `Model`.
    """

    names: tuple[str, ...] | None = None
    count: int | None = None
    categorical: frozenset[int] = frozenset()
    numeric = True
    finite = False
    classes: tuple[object, ...] | None = None
    scale = "value"
    float32 = False
    one_vs_all = False
    remark = ""

    def __init__(self) -> None:
        self.levels: dict[int, Levels] = {}

    @property
    def unprepared(self) -> bool:
        """Whether it needs `prepare`."""
        return False

    def prepare(self, data: Any) -> None:
        """Take from its training input what it does not record."""
        return None

    def numbers(self, data: Any) -> Floats:
        """(row, column): `data` as the estimator reads it, with codes for categories."""
        if sparse.issparse(data):
            data = data.toarray()
        if not self.levels:
            return as_floats(data)
        frame = pd.DataFrame(data)
        matrix = np.empty(frame.shape)
        for j, (_, column) in enumerate(frame.items()):
            matrix[:, j] = self.levels[j].codes(column) if j in self.levels else as_floats(column)
        return matrix

    @abstractmethod
    def on_numbers(self, matrix: Floats) -> Floats:
        """(row, output) for the result of `numbers`."""

    def predict(self, data: Any) -> Floats:
        return self.on_numbers(self.numbers(data))

    def ensemble(self) -> Ensemble | None:
        return None

    def linear(self) -> Linear | None:
        return None

    def trees(self) -> Trees | None:
        return None

    def importances(self) -> Floats | None:
        """(column,)"""
        return None

    def used(self) -> Bools | None:
        """(column,): whether the column can affect the output."""
        return None


def as_floats(data: Any) -> Floats:
    if isinstance(data, pd.DataFrame | pd.Series):
        return np.asarray(data.to_numpy(dtype=np.float64, na_value=np.nan))
    return np.asarray(data, dtype=np.float64)


def single(matrix: Floats) -> Floats:
    """`matrix` rounded to single precision."""
    return matrix.astype(np.float32).astype(np.float64)


def both_classes(outputs: Floats, scale: str) -> Floats:
    """A column per class, where a binary classifier gives only its second class's."""
    if scale == "value" or outputs.shape[1] > 1:
        return outputs
    return np.hstack([1 - outputs if scale == "probability" else -outputs, outputs])


def margin_scale(link: Link | None) -> str:
    """The scale of what a booster's trees add up to."""
    return {"identity": "value", "exp": "log_value", None: "margin"}.get(link, "log_odds")
