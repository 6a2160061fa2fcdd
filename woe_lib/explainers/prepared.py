"""Explains rows for every caller: audits, `explain`, `reasoner` and `woe reasons`.

Every guard on an explainer is in this module, so that no caller can leave one out.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from woe_lib.arrays import Bools, Floats, Ints
from woe_lib.checks.check import Check, RowCheck
from woe_lib.checks.explainers import SpotCheck
from woe_lib.errors import InputError, located
from woe_lib.explainers.base import Explainer
from woe_lib.explainers.nudge import Nudger
from woe_lib.explainers.refits import predictor_like
from woe_lib.explainers.registry import build_explainer
from woe_lib.explainers.repeat import STOCK, choose_engine, repeat
from woe_lib.explainers.run import Run
from woe_lib.models.model import Model
from woe_lib.run_array import RunArray

_SHARED_CELLS = 500_000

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
        *,
        predict_each_run: bool = False,
    ) -> RunArray:
        """Explains every row in every run. Each row's explained class stays the same throughout.

        Computing the `predictions` refuses a model whose structure the method has misread. Pass
        them only for rows that are like those on which that has been checked.
        """
        explainer, changed, scores = self.explainer, None, None
        if any(run.nudge or run.model for run in runs):
            values, changed, scores = self._varied(rows, outputs, runs, refit, predict_each_run)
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
            run_predictions=scores,
            samples=explainer.samples,
        )

    def checks(self, rows: Floats, outputs: Ints) -> list[Check]:
        """Returns every check on the method, on its engine and on these rows."""
        return [*self.row_checks(rows, outputs), *self.method_checks()]

    def method_checks(self) -> list[Check]:
        """Returns the checks on the method and its engine, which are the same for any rows."""
        return [*self.explainer.checks(), *filter(None, [self.spot_check])]

    def row_checks(self, rows: Floats, outputs: Ints) -> list[RowCheck]:
        """Returns the checks that depend on the rows."""
        return self.explainer.row_checks(rows, outputs)

    def _varied(
        self, rows: Floats, outputs: Ints, runs: list[Run], refit: Refit | None, predict: bool
    ) -> tuple[Floats, Bools | None, Floats | None]:
        """Returns the attributions, which decisions changed and, with `predict`, the outputs."""
        problem, count = self.explainer.problem, len(rows)
        nudger = Nudger(problem.predictor.encoding, problem.training, rows)
        usual = problem.predictor.decisions(problem.predictor(rows), problem.cutoff)
        values = np.empty((count, len(runs), len(problem.features)))
        changed = np.zeros((count, len(runs)), dtype=bool)
        scores = np.empty((count, len(runs))) if predict else None
        # Where only the nudge tells runs apart, many share each call of the model's steps.
        shared = not runs[0].model and self.explainer.deterministic(rows).all()
        step = max(1, _SHARED_CELLS // rows.size) if shared else 1
        for start in range(0, len(runs), step):
            some, own = runs[start : start + step], self
            seen = np.concatenate([nudger(run.nudge) if run.nudge else rows for run in some])
            if some[0].model:
                assert refit is not None
                own = self._for_refit(refit(some[0]), seen, outputs, some[0])
            found = own._each_run_once(seen, np.tile(outputs, len(some)), some)
            values[:, start : start + step] = found.reshape(len(some), count, -1).swapaxes(0, 1)
            if scores is not None:
                given = own.explainer.predictions(seen, np.tile(outputs, len(some)))
                scores[:, start : start + step] = given.reshape(len(some), count).T
            if usual is not None:
                predictor = own.explainer.problem.predictor
                now = np.asarray(predictor.decisions(predictor(seen), problem.cutoff))
                changed[:, start : start + step] = (now.reshape(len(some), count) != usual).T
        return values, None if usual is None else changed, scores

    def _each_run_once(self, seen: Floats, outputs: Ints, runs: list[Run]) -> Floats:
        """Returns (row, feature) for rows that are stacked run after run."""
        together = len(runs) == 1 or self.explainer.deterministic(seen).all()
        parts = 1 if together else len(runs)
        blocks = zip(np.split(seen, parts), np.split(outputs, parts), runs, strict=False)
        found = (repeat(self.explainer, self.engine, part, own, [run]) for part, own, run in blocks)
        return np.concatenate([values[:, 0] for values, _ in found])

    def first_varied(self, rows: Floats, runs: list[Run]) -> Ints:
        """Returns each row's first run that changes something the model uses, or `len(runs)`."""
        problem, first = self.explainer.problem, np.zeros(len(rows), dtype=np.int64)
        if runs[0].model or not runs[0].nudge:
            return first
        encoding, left = problem.predictor.encoding, np.arange(len(rows))
        explained = problem.explained
        unused = explained.predictor.model.unused_features(explained.training_frame) or []
        used = ~np.isin(problem.features, unused)
        nudger = Nudger(encoding, problem.training, rows)
        for run in runs:
            assert run.nudge is not None
            both = problem.explained_rows(np.concatenate([rows[left], nudger(run.nudge)]))
            usual, nudged = np.split(both, 2)
            moved = (nudged != usual) & ~(np.isnan(usual) & np.isnan(nudged)) & used
            if moved.any():
                left = left[~moved.any(axis=1)]
                if not len(left):
                    break
                nudger = Nudger(encoding, problem.training, rows[left])
            first[left] += 1
        return first

    def _for_refit(self, model: Model, rows: Floats, outputs: Ints, run: Run) -> Self:
        """Returns the same explainer for another model, which must pass the same guards."""
        explainer, problem = self.explainer, self.explainer.problem
        predictor = predictor_like(problem.predictor, model, problem.training)
        other = build_explainer(replace(problem, predictor=predictor), explainer.options)
        if other.problem.features != problem.features:
            raise InputError(
                f'vary.model gives a model whose step "{problem.features_from}" takes other '
                "columns than the audited one's, so their reasons cannot be compared. Name an "
                "earlier step in `model.features_from`."
            )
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
