"""Computes a model's margins from its trees or weights, without calling its estimator."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np
from scipy.special import expit, softmax

from woe_lib.arrays import Floats, Ints
from woe_lib.data.columns.encoding import Encoding
from woe_lib.explainers.base import Problem
from woe_lib.models.estimator import as_floats, margin_scale
from woe_lib.models.model import Columnwise, Linear, NoSteps
from woe_lib.models.outputs import require_finite
from woe_lib.models.predictor import Predictor
from woe_lib.models.trees.ensemble import Ensemble

if TYPE_CHECKING:
    from woe_lib.explainers.engines.tree_sums import TreeSums

_PROBE_ROWS = 200


@dataclass(frozen=True, eq=False)
class Margins:
    """Computes the sums of trees or weighted columns that a model's link turns into its outputs.

    Rows are encoded. A binary classifier with one margin has that of its second class.
    """

    predictor: Predictor
    columnwise: Columnwise
    form: Linear | Ensemble

    @classmethod
    def read(cls, problem: Problem) -> Self | None:
        """Returns None unless the trees or weights can be read and give the model's predictions."""
        columnwise = problem.predictor.model.columnwise(problem.training_frame)
        form = (columnwise.linear or columnwise.ensemble) if columnwise else None
        if columnwise is None or form is None:
            return None
        margins = cls(problem.predictor, columnwise, form)
        probe = problem.training[:: -(-len(problem.training) // _PROBE_ROWS)]
        tolerance = 1e-5 if problem.predictor.model.float32 else 1e-9
        return margins if margins.agrees(probe, tolerance) else None

    @property
    def scale(self) -> str:
        """Returns the scale of the margins, such as "log_odds"."""
        if isinstance(self.form, Ensemble):
            return self.form.scale
        link = self.form.link
        return self.predictor.model.scale if link == "identity" else margin_scale(link)

    @property
    def quicker(self) -> bool:
        """Returns whether `outputs` is faster than the model. For symmetric trees it is not."""
        return isinstance(self.form, Ensemble) and not self._trees.symmetric

    def columns(self, rows: Floats) -> Floats:
        """Returns the rows as the estimator takes them, as (row, column)."""
        return estimator_columns(self.columnwise, self.predictor.encoding, rows)

    def __call__(self, rows: Floats) -> Floats:
        """Returns the margins, as (row, margin)."""
        columns = self.columns(rows)
        if isinstance(self.form, Linear):
            return require_finite(columns @ self.form.weights.T + self.form.base)
        return self._trees(columns)

    def by_output(self, rows: Floats) -> Floats:
        """Returns the margin of every output, as (row, output)."""
        margins = self(rows)
        return np.hstack([-margins, margins]) if self._mirrored else margins

    def outputs(self, rows: Floats) -> Floats:
        """Returns what the model predicts, as (row, output)."""
        margins, link = self.by_output(rows), self.form.link
        if link == "logistic":
            return np.asarray(expit(margins))
        if link == "softmax":
            return np.asarray(softmax(margins, axis=1))
        return np.exp(margins) if link == "exp" else margins

    def agrees(self, rows: Floats, tolerance: float) -> bool:
        """Returns whether `outputs` matches the model, within `tolerance` times its largest."""
        ours, own = self.outputs(rows), self.predictor(rows)
        allowed = tolerance * np.abs(own).max()
        return ours.shape == own.shape and bool(np.abs(ours - own).max() <= allowed)

    def explained(self, rows: Floats, outputs: Ints) -> Floats:
        """Returns the margin of each row's explained output, as (row,)."""
        return self.by_output(rows)[np.arange(len(rows)), outputs]

    def of(self, outputs: Ints) -> tuple[Ints, Floats]:
        """Returns the margin that each output is read from, and its sign."""
        if self._mirrored:
            return np.zeros_like(outputs), 2.0 * outputs - 1
        return outputs, np.ones(len(outputs))

    @property
    def _mirrored(self) -> bool:
        return len(self.form.base) == 1 and len(self.predictor.model.classes or ()) == 2

    @cached_property
    def _trees(self) -> "TreeSums":
        from woe_lib.explainers.engines.tree_sums import TreeSums

        assert isinstance(self.form, Ensemble)
        return TreeSums(self.form)


def estimator_columns(columnwise: Columnwise, encoding: Encoding, rows: Floats) -> Floats:
    """Returns encoded rows as the model's last step takes them, as (row, column)."""
    if not isinstance(columnwise.transform, NoSteps):
        return columnwise.transform(encoding.decode(rows))
    numbers = np.array(rows, dtype=np.float64)
    for j, column in enumerate(encoding.columns):
        rounded = column.dtype.kind == "f" and column.dtype.itemsize < 8
        if column.levels is not None or rounded:
            numbers[:, j] = as_floats(column.decode(rows[:, j]))
    return columnwise.transform.on_matrix(numbers)
