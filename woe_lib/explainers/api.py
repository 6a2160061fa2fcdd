"""`woe_lib.explain`: repeated explanations in this process."""

import warnings
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field

from woe_lib import limits
from woe_lib.errors import InputError, located
from woe_lib.explainers.base import Problem
from woe_lib.explainers.nudge import nudged_frame
from woe_lib.explainers.registry import build
from woe_lib.explainers.repeat import choose_engine
from woe_lib.explainers.run import UNVARIED_RUNS_FROM, Run, plan_runs
from woe_lib.explainers.setup import parse_method, prepare_problem
from woe_lib.explainers.varying import explain_runs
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
    """Explain each of `rows` `runs` times.

    `model` is a fitted estimator or a predict function. `training` and `rows` are DataFrames or
    arrays. `output` is "predicted" or one class label. `categorical` names, or gives the
    positions of, number columns that hold categories. `options` are the method's, as in a spec,
    `vary` among them. `target` has the labels of `training`, which refitting needs.

    A fast engine is first held to the library. If they differ, the library runs, with a warning.
    """
    chosen = parse_method(method, options)
    repeats = _Repeats.parse({"runs": runs, "seed": seed}, "explain")
    index = rows.index if isinstance(rows, pd.DataFrame) else None
    problem, rows = prepare_problem(
        model, training, rows, categorical, repeats.seed, chosen, output
    )
    matrix = problem.predictor.encoding.encode(rows)
    outputs = problem.predictor.explained_outputs(problem.predictor(matrix), output)
    explainer = build(problem, chosen)
    explainer.validate(matrix)

    vary = chosen.vary
    planned = plan_runs(
        chosen, repeats.seed, range(len(vary.files) if vary and vary.files else repeats.runs)
    )
    engine, spot = choose_engine(explainer, matrix, outputs, planned)
    if spot and not spot.passed:
        warnings.warn(spot.findings()[0].message, RuntimeWarning, stacklevel=2)
    refit = partial(_refit, model, problem, _labels(target, problem), vary)

    def made(own: list[Run]) -> Runs:
        values, once, changed = explain_runs(explainer, engine, matrix, outputs, own, refit)
        nudges = [run.nudge for run in own if run.nudge]
        seen = partial(nudged_frame, problem.predictor.encoding, problem.training, nudges)
        return Runs(
            values=values,
            features=problem.predictor.encoding.features,
            seeds=[run.seed for run in own],
            class_labels=problem.predictor.labels(outputs),
            predictions=explainer.predictions(matrix, outputs),
            scale=explainer.scale,
            deterministic=once,
            engine=engine,
            samples=explainer.samples,
            slopes=explainer.slopes,
            background_rows=explainer.backgrounds(own),
            index=index,
            decision_changed=changed,
            rows=rows,
            nudge=seen if nudges else None,
        )

    if vary is None:
        return made(planned)
    numbers = range(UNVARIED_RUNS_FROM, UNVARIED_RUNS_FROM + repeats.runs)
    unvaried = plan_runs(chosen.model_copy(update={"vary": None}), repeats.seed, numbers)
    return replace(made(planned), varies=vary.kinds, unvaried=made(unvaried))


def _labels(target: Any, problem: Problem) -> pd.Series | None:
    if target is None:
        return None
    if np.ndim(target) != 1 or len(target) != len(problem.training):
        raise InputError(
            f"target has shape {np.shape(target)}. Give one label for each of the "
            f"{len(problem.training):,} training rows."
        )
    return pd.Series(target).reset_index(drop=True)


def _refit(
    model: Any, problem: Problem, target: pd.Series | None, vary: Vary | None, run: Run
) -> Model:
    from woe_lib.models.loading import load
    from woe_lib.models.refit import refit

    assert vary is not None
    training = problem.training_frame
    with located("vary.model: "):
        if vary.files:
            return prepare_on(load(Path(str(run.model))).model, training)
        fitted = refit(model, training, target, run.seed, vary.model == "bootstrap")
        return prepare(adapt(fitted), training)
