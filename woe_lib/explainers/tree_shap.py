"""shap's TreeExplainer, summed back to the user's columns."""

import warnings
from functools import cached_property
from typing import Any

import numpy as np

from woe_lib.arrays import Bools, Floats, Ints
from woe_lib.checks.check import Check
from woe_lib.checks.explainers import TreeShapSum
from woe_lib.errors import InputError
from woe_lib.explainers.background import BackgroundExplainer
from woe_lib.explainers.base import Problem
from woe_lib.explainers.run import Run
from woe_lib.models.calls import quoted
from woe_lib.spec.explainers import TreeShapOptions

_PROBE_ROWS = 20
# With a background, shap numbers a tree's nodes in 16 bits and reads out of bounds past that.
_MOST_NODES = 2**15 - 1


class TreeShap(BackgroundExplainer[TreeShapOptions]):
    """It explains the sum of the trees, which for a boosted classifier is in log-odds."""

    libraries = ("shap",)

    def __init__(self, problem: Problem, options: TreeShapOptions) -> None:
        super().__init__(problem, options)
        model = problem.predictor.model
        trees = model.trees()
        if trees is None:
            raise _refusal(f"shap cannot read the trees of a {model.description}, if it has any")
        columnwise = model.columnwise(problem.training_frame)
        if columnwise is None:
            raise _refusal("the model's preprocessing is not known to work column by column")
        if trees.obstacle and options.background is not None:
            raise _refusal(
                f"shap takes no background for this {model.description}, with {trees.obstacle}",
                "Remove `background`, or use",
            )
        self._trees, self._columnwise = trees, columnwise
        try:
            self._fixed = self._explainer(self.fixed_run)
            self._raw(self._fixed, problem.training[:1])
        except (InputError, MemoryError):
            raise
        except Exception as error:
            raise _refusal(f"shap fails on this model ({quoted(error)})") from error

    def stock(self, row: Floats, output: int, run: Run) -> Floats:
        return np.asarray(self._explain(row[None], np.array([output]), run)[0])

    @property
    def fast_engine(self) -> str:
        return "batched"

    def fast(self, rows: Floats, outputs: Ints, runs: list[Run]) -> Floats:
        if self.fixed_background:
            return np.repeat(self._explain(rows, outputs, runs[0])[:, None], len(runs), axis=1)
        return np.stack([self._explain(rows, outputs, run) for run in runs], axis=1)

    def deterministic(self, rows: Floats) -> Bools:
        return np.full(len(rows), self.fixed_background)

    @property
    def scale(self) -> str:
        return self._trees.scale

    def predictions(self, rows: Floats, outputs: Ints) -> Floats:
        return self._pick(self._trees.margins(self._columns(rows)), outputs)

    def checks(self, rows: Floats, outputs: Ints) -> list[Check]:
        """shap reads some models wrongly. We keep its numbers, as they are what people get."""
        rows = self.problem.training[:_PROBE_ROWS]
        margins = self._trees.margins(self._columns(rows))
        # What the values leave over must be the same for every row.
        gap = float(np.ptp(margins - self._raw(self._fixed, rows).sum(axis=1), axis=0).max())
        return [TreeShapSum(gap, float(np.abs(margins).max()), self.scale)]

    @cached_property
    def _readable(self) -> Any:
        """The estimator, or its trees where shap has no reader for it."""
        estimator = self._trees.estimator
        if type(estimator).__name__ != "GradientBoostingClassifier" or estimator.n_classes_ == 2:
            return estimator
        ensemble, classes = self._columnwise.ensemble, np.eye(estimator.n_classes_)
        if ensemble is None:
            return estimator
        trees = [
            {
                "children_left": tree.children_left,
                "children_right": tree.children_right,
                "children_default": tree.children_left,
                "features": tree.feature,
                "thresholds": tree.threshold,
                "values": estimator.learning_rate * tree.value[:, 0] * classes[t % len(classes)],
                "node_sample_weight": tree.weighted_n_node_samples.copy(),
            }
            for t, tree in enumerate(member.tree_ for member in estimator.estimators_.ravel())
        ]
        return {"trees": trees, "base_offset": ensemble.base.copy()}

    def _explainer(self, run: Run) -> Any:
        import shap

        masker = None
        if self.options.background is not None:
            # Given a plain array, shap would keep only 100 of its rows.
            background = self._columns(self.background(run))
            masker = shap.maskers.Independent(background, max_samples=len(background))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            explainer = shap.TreeExplainer(self._readable, masker)
        if masker is not None and explainer.model.values.shape[1] > _MOST_NODES:
            raise _refusal(
                f"shap takes no background for trees of more than {_MOST_NODES:,} nodes",
                "Remove `background`, or use",
            )
        return explainer

    def _columns(self, rows: Floats) -> Floats:
        return self._columnwise.transform(self.problem.predictor.encoding.decode(rows))

    def _raw(self, explainer: Any, rows: Floats) -> Floats:
        """(row, column, margin)"""
        columns = self._columns(rows)
        data = self._trees.native(columns) if self.options.background is None else columns
        values = explainer.shap_values(data, check_additivity=False, from_call=True)
        return np.asarray(values, dtype=np.float64).reshape(*columns.shape, -1)

    def _explain(self, rows: Floats, outputs: Ints, run: Run) -> Floats:
        """(row, feature)"""
        explainer = self._fixed if self.fixed_background else self._explainer(run)
        by_column = self._pick(self._raw(explainer, rows), outputs)
        values = np.zeros(rows.shape)
        np.add.at(values.T, self._columnwise.owner, by_column.T)
        return values

    def _pick(self, values: Floats, outputs: Ints) -> Floats:
        """Each row's own output, from the last axis."""
        if values.shape[-1] == 1 and self.problem.predictor.model.classes is not None:
            values = np.concatenate([-values, values], axis=-1)
        return values[np.arange(len(values)), ..., outputs]


def _refusal(reason: str, fix: str = "Use") -> InputError:
    return InputError(f"tree_shap does not apply: {reason}. {fix} `method: kernel_shap`.")
