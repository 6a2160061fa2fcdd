"""Implements `woe_lib.explain`, which repeats explanations in this process."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field

from woe_lib import limits
from woe_lib.checks.check import warn_of
from woe_lib.errors import InputError, located
from woe_lib.explainers.base import Problem
from woe_lib.explainers.nudge import nudged_frame
from woe_lib.explainers.prepared import PreparedExplainer
from woe_lib.explainers.refits import RefitComparison
from woe_lib.explainers.registry import build_explainer
from woe_lib.explainers.run import Role, Run, join_series, plan_series
from woe_lib.explainers.setup import parse_method, prepare_problem
from woe_lib.models.adapt import adapt
from woe_lib.models.model import Model
from woe_lib.models.preparation import prepare
from woe_lib.models.selecting import prepare_on
from woe_lib.runs import Runs
from woe_lib.spec.method import Vary
from woe_lib.spec.options import Options, Whole


class _Repeats(Options):
    runs: Whole = Field(ge=1, le=limits.RUNS)
    seed: Whole = Field(ge=0)


def explain(
    model: Any,
    training: Any,
    rows: Any,
    method: str = "lime",
    runs: int = 50,
    seed: int = 0,
    *,
    output: object = "predicted",
    categorical: list[str] | list[int] | None = None,
    target: Any = None,
    **options: Any,
) -> Runs:
    """Explains each of `rows` `runs` times, and returns the attributions.

    `model` is a fitted estimator or a predict function. `training` and `rows` are DataFrames or
    arrays. `output` is "predicted" or one class label. `categorical` names, or gives the
    positions of, number columns that hold categories. `options` are the method's, as in a spec,
    `vary` among them. `target` has the labels of `training`, which refitting needs.

    The result is weighed by `weigh`. Each guard that an audit has for its explainers runs here
    too, and what it finds is a RuntimeWarning. For example, a fast engine is first compared with
    the library, and if they differ the library runs instead.
    """
    chosen = parse_method(method, options)
    repeats = _Repeats.parse({"runs": runs, "seed": seed}, "explain")
    index = rows.index if isinstance(rows, pd.DataFrame) else None
    problem, rows = prepare_problem(
        model, training, rows, categorical, repeats.seed, chosen, output
    )
    predictor, vary = problem.predictor, chosen.vary
    matrix = predictor.encoding.encode(rows)
    outputs = predictor.explained_outputs(predictor(matrix), output)
    plan = plan_series(chosen, repeats.seed, repeats.runs)
    prepared = PreparedExplainer.prepare(
        build_explainer(problem, chosen), matrix, outputs, plan["counted"].runs
    )
    labels = _labels(target, problem)
    comparison = RefitComparison(predictor, matrix, vary) if vary and vary.model else None

    def refit(run: Run) -> Model:
        assert vary and comparison
        fitted = _refit(model, problem, labels, vary, run)
        comparison.add(str(run.model), fitted)
        return fitted

    def explained(role: Role) -> Runs:
        series, own = plan[role], prepared
        if role == "fixed":
            own = PreparedExplainer(build_explainer(problem, series.options), prepared.engine)
        nudges = [run.nudge for run in series.runs if run.nudge]
        nudge = partial(nudged_frame, predictor.encoding, problem.training, nudges)
        return Runs(
            **vars(own.explain(matrix, outputs, series.runs, refit)),
            features=predictor.encoding.features,
            seeds=[run.seed for run in series.runs],
            scale=own.explainer.scale,
            engine=own.engine,
            slopes=own.explainer.slopes,
            background_rows=own.explainer.backgrounds(series.runs),
            index=index,
            rows=rows,
            nudge=nudge if nudges else None,
            options=series.options,
        )

    by_role = {role: explained(role) for role in plan}
    refits = [comparison.check()] if comparison else []
    warn_of([*prepared.checks(matrix, outputs), *refits], stacklevel=2)
    identical = any(check.all_same for check in refits)
    return join_series(by_role, vary.kinds if vary else (), identical_refits=identical)


def _labels(target: Any, problem: Problem) -> pd.Series | None:
    if target is None:
        return None
    if np.ndim(target) != 1 or len(target) != len(problem.training):
        raise InputError(
            f"target has shape {np.shape(target)}. Give one label for each of the "
            f"{len(problem.training):,} training rows."
        )
    return pd.Series(target).reset_index(drop=True)


def _refit(model: Any, problem: Problem, target: pd.Series | None, vary: Vary, run: Run) -> Model:
    from woe_lib.models.loading import load
    from woe_lib.models.refit import refit

    training = problem.training_frame
    with located("vary.model: "):
        if vary.files:
            return prepare_on(load(Path(str(run.model))).model, training)
        fitted = refit(model, training, target, run.seed, vary.model == "bootstrap")
        return prepare(adapt(fitted), training)
