"""Defines the interface that each library's estimator offers to the model around it."""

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
    """Wraps a fitted estimator. Its methods take `data` as a frame, an array or a sparse matrix.

    names, count: the names and the number of its input columns, where it records them.
    categorical: positions of the columns that it treats as categories.
    levels: by position, the levels of the columns that it turns into codes itself.
    numeric: whether every other column is known to need numbers.
    by_type: whether it told its categories from numbers by their `category` type.
    undecided: the columns of which only `prepare` can tell whether they need numbers.
    converts: whether it changes values in a way that its library's own call does not.
    takes_offset: as for `Model`.
    finite: whether it is known to refuse infinities.
    remark: what the model's description says after the estimator's name.
    classes, scale, float32, one_vs_all: as for `Model`.
    """

    names: tuple[str, ...] | None = None
    count: int | None = None
    categorical: frozenset[int] = frozenset()
    numeric = True
    undecided: frozenset[int] = frozenset()
    by_type = False
    converts = False
    takes_offset = False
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
        """Whether `prepare` must be called before it predicts."""
        return False

    def prepare(self, data: Any) -> None:
        """Learns from its training input what the fitted object does not record."""
        return None

    def numbers(self, data: Any) -> Floats:
        """Returns `data` as the estimator reads it: (row, column), with codes for categories."""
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
        """Returns the (row, output) predictions for a matrix that `numbers` gave."""

    def predict(self, data: Any) -> Floats:
        """Returns the (row, output) predictions for `data`."""
        return self.on_numbers(self.numbers(data))

    def ensemble(self) -> Ensemble | None:
        """Returns its trees as flat arrays, or None if it has none that can be read."""
        return None

    def linear(self) -> Linear | None:
        """Returns its weights, or None unless it is known to be linear."""
        return None

    def linear_guesses(self) -> list[Linear]:
        """Returns the linear forms that it may have, for the caller to check by predicting."""
        return [*filter(None, [self.linear()])]

    def trees(self) -> Trees | None:
        """Returns its trees in its library's own form, or None if they are not available."""
        return None

    def importances(self) -> Floats | None:
        """Returns its own importance for each column, or None if it has none."""
        return None

    def used(self) -> Bools | None:
        """Returns, for each column, whether it can affect the output, or None if unknown."""
        return None


def as_floats(data: Any) -> Floats:
    """Returns `data` as a float64 array, with NaN for missing values."""
    if isinstance(data, pd.DataFrame | pd.Series):
        return np.asarray(data.to_numpy(dtype=np.float64, na_value=np.nan))
    return np.asarray(data, dtype=np.float64)


def to_single_precision(matrix: Floats) -> Floats:
    """Returns `matrix` rounded to single precision, but still as float64."""
    return matrix.astype(np.float32).astype(np.float64)


def both_classes(outputs: Floats, scale: str) -> Floats:
    """Returns a column per class, where a binary classifier gives only its second class's."""
    if scale == "value" or outputs.shape[1] > 1:
        return outputs
    return np.hstack([1 - outputs if scale == "probability" else -outputs, outputs])


def margin_scale(link: Link | None) -> str:
    """Returns the scale of the sum of a booster's trees, given its link function."""
    return {"identity": "value", "exp": "log_value", None: "margin"}.get(link, "log_odds")
