"""Applies an exact method to the models inside a calibrator, a vote or a bag.

SHAP values and exact LIME are linear in the model, so a mean's are the mean of its members'.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from woe_lib.arrays import Bools, Floats, Ints
from woe_lib.checks.check import Check, RowCheck
from woe_lib.checks.inner_score import ExplainedScore
from woe_lib.errors import InputError, listed
from woe_lib.explainers.base import Explainer, Problem
from woe_lib.explainers.repeat import tolerance
from woe_lib.explainers.run import Run
from woe_lib.models.predictor import Predictor
from woe_lib.spec.method import MethodOptions

if TYPE_CHECKING:
    from woe_lib.models.inner import Inner


class InnerScore(Explainer[MethodOptions]):
    """Explains the mean of the members' scores. `problem` stays the wrapper's, for decisions."""

    def __init__(
        self,
        problem: Problem,
        options: MethodOptions,
        inner: "Inner",
        build: Callable[[Problem, MethodOptions], Explainer[Any]],
    ) -> None:
        super().__init__(problem, options)
        self._inner, encoding = inner, problem.predictor.encoding
        several = len(inner.members) > 1
        if several and (
            getattr(options, "num_features", None)
            or getattr(options, "relative_to", None) == "best"
        ):
            raise self._refusal(
                "is a mean of several, and `num_features` or `relative_to` would apply to each "
                "alone. Remove it."
            )
        self._parts = [
            (each, build(replace(problem, predictor=Predictor(each.model, encoding)), options))
            for each in inner.members
        ]
        self._first = self._parts[0][1]
        if len(scales := sorted({part.scale for _, part in self._parts})) > 1:
            raise self._refusal(
                f"is a mean of models on the scales {listed(scales)}, which cannot be added. Use "
                "`method: kernel_shap` or `method: lime`."
            )

    def validate(self, rows: Floats) -> None:
        for _, part in self._parts:
            part.validate(rows)

    def stock(self, row: Floats, output: int, run: Run) -> Floats:
        return self._mean(lambda part, own: part.stock(row, int(own[output]), run))

    @property
    def fast_engine(self) -> str | None:
        return self._first.fast_engine

    @property
    def fast_block_rows(self) -> int:
        return max(25, self._first.fast_block_rows // len(self._parts))

    def fast(self, rows: Floats, outputs: Ints, runs: list[Run]) -> Floats:
        return self._mean(lambda part, own: part.fast(rows, own[outputs], runs))

    def rounding(self, rows: Floats) -> float:
        return sum(each.weight * tolerance(part, rows) for each, part in self._parts)

    def deterministic(self, rows: Floats) -> Bools:
        return self._first.deterministic(rows)

    def background_rows(self, run: Run) -> Ints | None:
        return self._first.background_rows(run)

    @property
    def scale(self) -> str:
        """Returns the members' scale, marked as inner unless their mean is the model's output."""
        scale = self._first.scale
        own = self._inner.kind == "mean" and scale == self.problem.predictor.model.scale
        return scale if own else f"inner_{scale.removeprefix('inner_')}"

    def predictions(self, rows: Floats, outputs: Ints) -> Floats:
        """Returns the inner score. Raises InputError if the model's own does not follow it."""
        predictor = self.problem.predictor
        if not self._inner.holds(predictor.model, predictor.encoding.decode(rows)):
            raise self._refusal(
                "does not follow the score inside it on every row, as when a rule overrides that. "
                "Use `method: kernel_shap` or `method: lime`, which explain the whole."
            )
        return self._mean(lambda part, own: part.predictions(rows, own[outputs]))

    def checks(self) -> list[Check]:
        from scipy.stats import spearmanr

        predictor, agreement = self.problem.predictor, None
        if self._inner.kind != "rising" and self.scale.startswith("inner_"):
            rows = predictor.encoding.encode(self._inner.probe)
            outer = predictor(rows)
            scores = (self.predictions(rows, np.full(len(rows), j)) for j in range(outer.shape[1]))
            agreement = min(float(spearmanr(a, b)[0]) for a, b in zip(scores, outer.T, strict=True))
        members = [each.model.description for each in self._inner.members]
        found = ExplainedScore(self._inner.kind, len(members), members[0], self.scale, agreement)
        return [found, *(each for each in self._first.checks() if type(each) is not ExplainedScore)]

    def row_checks(self, rows: Floats, outputs: Ints) -> list[RowCheck]:
        found = (part.row_checks(rows, each.outputs[outputs]) for each, part in self._parts)
        return [check for checks in found for check in checks]

    def _mean(self, of: Callable[[Explainer[Any], Ints], Floats]) -> Floats:
        return np.asarray(sum(each.weight * of(part, each.outputs) for each, part in self._parts))

    def _refusal(self, fault: str) -> InputError:
        model = self.problem.predictor.model
        return InputError(f"{self.options.method} does not apply: this {model.description} {fault}")
