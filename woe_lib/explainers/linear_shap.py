"""Computes a linear model's SHAP values as shap's LinearExplainer does, by the user's columns."""

from functools import cached_property

import numpy as np

from woe_lib.arrays import Bools, Floats, Ints
from woe_lib.errors import InputError
from woe_lib.explainers.background import BackgroundExplainer
from woe_lib.explainers.base import Problem
from woe_lib.explainers.margins import Margins
from woe_lib.explainers.run import Run
from woe_lib.models.model import Columnwise, Linear
from woe_lib.spec.explainers import LinearShapOptions


class LinearShap(BackgroundExplainer[LinearShapOptions]):
    """Multiplies each weight by its column's distance from the background mean, before any link."""

    libraries = ("shap",)

    def __init__(self, problem: Problem, options: LinearShapOptions) -> None:
        super().__init__(problem, options)
        margins = Margins.read(problem)
        if margins is None or not isinstance(margins.form, Linear):
            raise InputError(
                f"linear_shap does not apply: this {problem.predictor.model.description} is not "
                "known to be a weighted sum of columns that each come from one feature. Use "
                "`method: tree_shap` for trees, `method: additive_shap` for a scorecard, or "
                "`method: kernel_shap`."
            )
        self._margins, self._linear = margins, margins.form

    @staticmethod
    def applies(columnwise: Columnwise | None) -> bool:
        """Returns whether the model is known to be a weighted sum of its columns."""
        return columnwise is not None and columnwise.linear is not None

    def stock(self, row: Floats, output: int, run: Run) -> Floats:
        import shap

        (margin,), (sign,) = self._margins.of(np.array([output]))
        mean = self._mean(run)
        # Given rows, shap would keep 100 of them, and then use only their mean.
        library = shap.LinearExplainer(
            (self._linear.weights[margin], self._linear.base[margin]),
            shap.maskers.Independent(mean[None]),
        )
        by_column = library.shap_values(self._margins.columns(row[None]))
        return np.asarray(self._by_feature(sign * by_column)[0])

    @property
    def fast_engine(self) -> str:
        return "linear_weights"

    @property
    def fast_block_rows(self) -> int:
        return 5000

    def fast(self, rows: Floats, outputs: Ints, runs: list[Run]) -> Floats:
        margins, signs = self._margins.of(outputs)
        weights = signs[:, None] * self._linear.weights[margins]
        columns = self._margins.columns(rows)
        by_run = [self._by_feature(weights * (columns - self._mean(run))) for run in runs]
        return np.stack(by_run, axis=1)

    def deterministic(self, rows: Floats) -> Bools:
        return np.full(len(rows), self.fixed_background)

    @property
    def scale(self) -> str:
        return self._margins.scale

    def predictions(self, rows: Floats, outputs: Ints) -> Floats:
        return self._margins.explained(rows, outputs)

    def _mean(self, run: Run) -> Floats:
        """Returns the mean of the run's preprocessed background, as (column,)."""
        if run.background not in self._means:
            self._means[run.background] = self._margins.columns(self.background(run)).mean(axis=0)
        return self._means[run.background]

    @cached_property
    def _means(self) -> dict[int, Floats]:
        return {}

    def _by_feature(self, by_column: Floats) -> Floats:
        values = np.zeros((len(by_column), self.problem.training.shape[1]))
        np.add.at(values.T, self._margins.columnwise.owner, by_column.T)
        return values
