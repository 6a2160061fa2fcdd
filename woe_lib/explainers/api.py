"""Implements `woe_lib.explain`, which repeats explanations in this process."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field

from woe_lib import limits
from woe_lib.checks.check import Check, warn_of
from woe_lib.checks.refits import untested_by
from woe_lib.errors import InputError, located
from woe_lib.explainers.base import Problem
from woe_lib.explainers.nudge import nudged_frame
from woe_lib.explainers.prepared import PreparedExplainer
from woe_lib.explainers.refits import RefitComparison, check_reproduction
from woe_lib.explainers.registry import build_explainer
from woe_lib.explainers.run import Role, Run, join_series, plan_series
from woe_lib.explainers.setup import parse_method, prepare_problem
from woe_lib.models.adapt import adapt
from woe_lib.models.model import Model
from woe_lib.models.recipe import Recipe
from woe_lib.models.selecting import prepare_on
from woe_lib.runs import Runs
from woe_lib.spec.method import Vary
from woe_lib.spec.options import Options, Whole

_TRIED_ROWS = 2000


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
    weight: Any = None,
    features_from: str | None = None,
    **options: Any,
) -> Runs:
    """Explains each of `rows` `runs` times, and returns the attributions.

    `model` is a fitted estimator or a predict function. `training` and `rows` are DataFrames or
    arrays. `output` is "predicted" or one class label. `categorical` names, or gives the
    positions of, number columns that hold categories. `options` are the method's, as in a spec,
    `vary` among them. `target` has the labels of `training`, which refitting needs, and
    `weight` any sample weights that the model was fitted with. `features_from` names the step of a
    Pipeline whose input columns get the attributions, while `training` and `rows` stay raw.

    The result is weighed by `weigh`. Each guard that an audit has for its explainers runs here
    too, and what it finds is a RuntimeWarning. For example, a fast engine is first compared with
    the library, and if they differ the library runs instead.
    """
    chosen = parse_method(method, options)
    repeats = _Repeats.parse({"runs": runs, "seed": seed}, "explain")
    index = rows.index if isinstance(rows, pd.DataFrame) else None
    problem, rows = prepare_problem(
        model, training, rows, categorical, repeats.seed, chosen, output, features_from
    )
    predictor, vary = problem.predictor, chosen.vary
    matrix = predictor.encoding.encode(rows)
    outputs = predictor.explained_outputs(predictor(matrix), output)
    plan = plan_series(chosen, repeats.seed, repeats.runs)
    prepared = PreparedExplainer.prepare(
        build_explainer(problem, chosen), matrix, outputs, plan["counted"].runs
    )
    labels, weights = _by_row(target, "target", problem), _by_row(weight, "weight", problem)
    comparison = RefitComparison(predictor, matrix, vary) if vary and vary.model else None

    def recipe(vary: Vary) -> Recipe:
        resampled = vary.model == "bootstrap"
        return Recipe(problem.training_frame, labels, None, resampled, weights, vary.function)

    def refit(run: Run) -> Model:
        assert vary and comparison
        if vary.files:
            fitted = _from_file(problem, Path(str(run.model)))
        else:
            fitted = _refit(model, recipe(vary)._replace(seed=run.seed))
        comparison.add(str(run.model), fitted)
        return fitted

    def explained(role: Role) -> Runs:
        series, own = plan[role], prepared
        if role == "fixed":
            own = PreparedExplainer(build_explainer(problem, series.options), prepared.engine)
        nudges = [run.nudge for run in series.runs if run.nudge]
        nudge = partial(nudged_frame, predictor.encoding, problem.training, nudges)
        return Runs(
            **vars(own.explain(matrix, outputs, series.runs, refit, predict_each_run=True)),
            features=problem.features,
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
    refits: list[Check] = [comparison.check()] if comparison else []
    if vary and vary.model and not vary.files:
        refits.append(check_reproduction(problem, recipe(vary), partial(_refit, model)))
    warn_of([*prepared.checks(matrix, outputs), *refits], stacklevel=2)
    first = prepared.first_varied(matrix, plan["counted"].runs)
    facts: dict[str, Any] = {"idle_refits": untested_by(refits), "first_varied": first}
    if problem.engineering:
        front, tried = (
            problem.engineering.front,
            np.concatenate([matrix, problem.training[:: -(-len(problem.training) // _TRIED_ROWS)]]),
        )
        frame = predictor.encoding.decode(tried)
        facts |= {"engineer": front, "made_from": front.made_from(frame, frame.columns)}
    return join_series(by_role, vary.kinds if vary else (), **facts)


def _by_row(values: Any, argument: str, problem: Problem) -> pd.Series | None:
    if values is None:
        return None
    if np.ndim(values) != 1 or len(values) != len(problem.training):
        raise InputError(
            f"{argument} has shape {np.shape(values)}. Give one value for each of the "
            f"{len(problem.training):,} training rows."
        )
    return pd.Series(values).reset_index(drop=True)


def _from_file(problem: Problem, file: Path) -> Model:
    from woe_lib.models.loading import load

    with located("vary.model: "):
        return prepare_on(load(file).model, problem.training_frame)


def _refit(model: Any, recipe: Recipe) -> Model:
    from woe_lib.models.refit import refit, refit_by_function

    with located("vary.model: "):
        if recipe.function:
            fitted = refit_by_function(adapt(model), recipe, None, Path())
        else:
            fitted = refit(model, *recipe[:4], weights=recipe.weights)
        return prepare_on(adapt(fitted), recipe.features)
