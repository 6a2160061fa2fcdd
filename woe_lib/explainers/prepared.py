"""Explains rows for every caller: audits, `explain`, `reasoner` and `woe reasons`.

Every guard on an explainer is in this module, so that no caller can leave one out.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from woe_lib.arrays import Bools, Floats, Ints
from woe_lib.checks.check import Check, RowCheck
from woe_lib.checks.explainers import SpotCheck, TreeShapSum
from woe_lib.errors import InputError, located
from woe_lib.explainers.base import Explainer
from woe_lib.explainers.nudge import Nudger
from woe_lib.explainers.refits import predictor_like
from woe_lib.explainers.registry import build_explainer
from woe_lib.explainers.repeat import STOCK, choose_engine, repeat
from woe_lib.explainers.run import Run
from woe_lib.models.model import Model
from woe_lib.run_array import RunArray

_PROBE_ROWS = 20

Refit = Callable[[Run], Model]
"""Returns the prepared model of a run that names one."""


@dataclass(frozen=True)
class PreparedExplainer:
    """Pairs an explainer with the engine that passed its spot check. Make one with `prepare`.

    Rows are encoded, as (row, feature). `outputs` has each row's column of the model's output.
    """

    explainer: Explainer[Any]
    engine: str
    spot_check: SpotCheck | None = None
    _base_values: dict[int, tuple[Floats, float]] = field(default_factory=dict, init=False)

    @classmethod
    def prepare(
        cls, explainer: Explainer[Any], rows: Floats, outputs: Ints, runs: list[Run], key: str = ""
    ) -> Self:
        """Validates the rows, and spot-checks the explainer's fast engine on them.

        Raises InputError for rows that the method cannot explain. The message starts with `key`,
        the explainer's place in the spec.
        """
        with located(f"{key}." if key else ""):
            explainer.validate(rows)
        return cls(explainer, *choose_engine(explainer, rows, outputs, runs))

    def explain(
        self,
        rows: Floats,
        outputs: Ints,
        runs: list[Run],
        refit: Refit | None = None,
        predictions: Floats | None = None,
    ) -> RunArray:
        """Explains every row in every run. Each row's explained class stays the same throughout.

        Computing the `predictions` refuses a model whose structure the method has misread. Pass
        them only for rows that are like those on which that has been checked.
        """
        explainer, changed = self.explainer, None
        if any(run.nudge or run.model for run in runs):
            values, changed = self._varied(rows, outputs, runs, refit)
            deterministic = np.zeros(len(rows), dtype=bool)
        else:
            values, deterministic = repeat(explainer, self.engine, rows, outputs, runs)
        return RunArray(
            values=values,
            predictions=explainer.predictions(rows, outputs)
            if predictions is None
            else predictions,
            deterministic=deterministic,
            class_labels=explainer.problem.predictor.labels(outputs),
            decision_changed=changed,
            samples=explainer.samples,
        )

    def checks(self, rows: Floats, outputs: Ints, known: RunArray | None = None) -> list[Check]:
        """Returns every check on the method, on its engine and on these rows."""
        return [*self.row_checks(rows, outputs, known), *self.method_checks()]

    def method_checks(self) -> list[Check]:
        """Returns the checks on the method and its engine, which are the same for any rows."""
        return [*self.explainer.checks(), *filter(None, [self.spot_check])]

    def row_checks(
        self, rows: Floats, outputs: Ints, known: RunArray | None = None
    ) -> list[RowCheck]:
        """Returns the checks that depend on the rows. Their `known` runs save computing them."""
        found = self.explainer.row_checks(rows, outputs)
        if self.explainer.checks_its_sum:
            if known is None or not known.deterministic.all():
                known = self._explain_once(rows, outputs)
            found.append(self._check_sum(known, outputs))
        return found

    def _explain_once(self, rows: Floats, outputs: Ints) -> RunArray:
        return self.explain(rows, outputs, [Run(0, background=self.explainer.problem.seed)])

    def _check_sum(self, runs: RunArray, outputs: Ints) -> TreeShapSum:
        """Checks that all rows have one base value: the output less the sum of the values."""
        rest, gaps = runs.predictions - runs.values[:, 0].sum(axis=1), np.zeros(len(runs))
        largest = float(np.abs(runs.predictions).max())
        for output in set(outputs.tolist()):
            usual, largest_usual = self._on_training_rows(output)
            own = outputs == output
            gaps[own] = np.abs(rest[own] - np.median(np.concatenate([usual, rest[own]])))
            largest = max(largest, largest_usual)
        return TreeShapSum.of(gaps, largest, self.explainer.scale)

    def _on_training_rows(self, output: int) -> tuple[Floats, float]:
        """Returns the base values of a few training rows, and the largest of their outputs."""
        if output not in self._base_values:
            probe = self.explainer.problem.training[:_PROBE_ROWS]
            runs = self._explain_once(probe, np.full(len(probe), output))
            rest = runs.predictions - runs.values[:, 0].sum(axis=1)
            self._base_values[output] = rest, float(np.abs(runs.predictions).max())
        return self._base_values[output]

    def _varied(
        self, rows: Floats, outputs: Ints, runs: list[Run], refit: Refit | None
    ) -> tuple[Floats, Bools | None]:
        """Returns the attributions and, for a classifier, where the predicted class changed."""
        problem = self.explainer.problem
        nudger = Nudger(problem.predictor.encoding, problem.training, rows)
        classifier = problem.predictor.model.classes is not None
        decisions = problem.predictor(rows).argmax(axis=1)
        values = np.empty((len(rows), len(runs), rows.shape[1]))
        changed = np.zeros((len(rows), len(runs)), dtype=bool)
        for at, run in enumerate(runs):
            seen, own = nudger(run.nudge) if run.nudge else rows, self
            if run.model:
                assert refit is not None
                own = self._for_refit(refit(run), seen, outputs, run)
            values[:, at] = repeat(own.explainer, own.engine, seen, outputs, [run])[0][:, 0]
            if classifier:
                changed[:, at] = own.explainer.problem.predictor(seen).argmax(axis=1) != decisions
        return values, changed if classifier else None

    def _for_refit(self, model: Model, rows: Floats, outputs: Ints, run: Run) -> Self:
        """Returns the same explainer for another model, which must pass the same guards."""
        explainer, problem = self.explainer, self.explainer.problem
        predictor = predictor_like(problem.predictor, model, problem.training)
        other = build_explainer(replace(problem, predictor=predictor), explainer.options)
        if other.scale != explainer.scale:
            raise InputError(
                f'vary.model gives a model that is explained on the scale "{other.scale}", and the '
                f'audited one is on "{explainer.scale}". Give refits of that model, or put this '
                "one under an explainer's own `model`."
            )
        other.validate(rows)
        # A method that reads the model's structure refuses here if it has misread it.
        other.predictions(rows, outputs)
        if self.engine == STOCK:
            return type(self)(other, STOCK)
        return type(self)(other, *choose_engine(other, rows[:1], outputs[:1], [run]))
