"""Explaining runs that may each change the input or the model, besides the seed."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from woe_lib.arrays import Bools, Floats, Ints
from woe_lib.errors import InputError
from woe_lib.explainers.base import Explainer
from woe_lib.explainers.nudge import Nudger
from woe_lib.explainers.registry import build
from woe_lib.explainers.repeat import STOCK, choose_engine, repeat
from woe_lib.explainers.run import Run
from woe_lib.models.model import Model
from woe_lib.models.predictor import Predictor


class Repeated(NamedTuple):
    """values: (row, run, feature).
    deterministic: (row,), true where one run stands for all.
    decision_changed: (row, run), true where the run predicts another class for the row. None for
        regression, and where only the seed varies.
    """

    values: Floats
    deterministic: Bools
    decision_changed: Bools | None


def explain_runs(
    explainer: Explainer[Any],
    engine: str,
    rows: Floats,
    outputs: Ints,
    runs: list[Run],
    refit: Callable[[Run], Model],
) -> Repeated:
    """`refit` gives the prepared model of a run that names one. The explained class stays."""
    if not any(run.nudge or run.model for run in runs):
        return Repeated(*repeat(explainer, engine, rows, outputs, runs), None)
    problem = explainer.problem
    nudger = Nudger(problem.predictor.encoding, problem.training, rows)
    classifier = problem.predictor.model.classes is not None
    decisions = problem.predictor(rows).argmax(axis=1)
    values = np.empty((len(rows), len(runs), rows.shape[1]))
    changed = np.zeros((len(rows), len(runs)), dtype=bool)
    for at, run in enumerate(runs):
        seen = nudger(run.nudge) if run.nudge else rows
        own, own_engine = explainer, engine
        if run.model:
            own = _with_model(explainer, refit(run), seen, outputs)
            if engine != STOCK:
                own_engine, _ = choose_engine(own, seen[:1], outputs[:1], [run])
        values[:, at] = repeat(own, own_engine, seen, outputs, [run])[0][:, 0]
        if classifier:
            changed[:, at] = own.problem.predictor(seen).argmax(axis=1) != decisions
    return Repeated(values, np.zeros(len(rows), dtype=bool), changed if classifier else None)


def predictor_like(predictor: Predictor, model: Model, rows: Floats) -> Predictor:
    """Another model behind the same encoding. Refused unless its outputs mean the same."""
    other = Predictor(model, predictor.encoding)
    other(rows[:1])
    if model.classes != predictor.model.classes:
        raise InputError(
            f"vary.model gives a model with the classes {list(model.classes or ())}, and the "
            f"audited one has {list(predictor.model.classes or ())}. Give refits of that model."
        )
    return other


def _with_model(
    explainer: Explainer[Any], model: Model, rows: Floats, outputs: Ints
) -> Explainer[Any]:
    """Held, on these rows, to all that the audited model's explainer is."""
    problem = explainer.problem
    predictor = predictor_like(problem.predictor, model, problem.training)
    other = build(replace(problem, predictor=predictor), explainer.options)
    if other.scale != explainer.scale:
        raise InputError(
            f'vary.model gives a model that is explained on the scale "{other.scale}", and the '
            f'audited one is on "{explainer.scale}". Give refits of that model, or put this one '
            "under an explainer's own `model`."
        )
    other.validate(rows)
    # A method that reads the model's insides refuses here if it has misread them.
    other.predictions(rows, outputs)
    return other
