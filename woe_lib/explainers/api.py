"""`woe_lib.explain`: repeated explanations in this process."""

import warnings
from typing import Any

import pandas as pd
from pydantic import Field

from woe_lib import limits
from woe_lib.data.columns.encoding import Encoding
from woe_lib.errors import InputError, suggest
from woe_lib.explainers.base import Problem
from woe_lib.explainers.frames import feature_frames, named_columns
from woe_lib.explainers.registry import EXPLAINERS, build
from woe_lib.explainers.repeat import choose_engine, repeat
from woe_lib.explainers.run import plan_runs
from woe_lib.models.adapt import adapt
from woe_lib.models.checks import check_round_trip
from woe_lib.models.predictor import Predictor
from woe_lib.runs import Runs
from woe_lib.spec.explainers import METHODS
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
    **options: Any,
) -> Runs:
    """Explain each of `rows` `runs` times.

    `model` is a fitted estimator or a predict function. `training` and `rows` are DataFrames or
    arrays. `output` is "predicted" or one class label. `categorical` names, or gives the
    positions of, number columns that hold categories. `options` are the method's, as in a spec.

    A fast engine is first held to the library. If they differ, the library runs, with a warning.
    """
    methods = [name for name, kind in METHODS.items() if kind in EXPLAINERS]
    if method not in methods:
        raise InputError(f'method is "{method}". {suggest(str(method), methods)}')
    chosen = METHODS[method].parse(options, method)
    repeats = _Repeats.parse({"runs": runs, "seed": seed}, "explain")
    adapted = adapt(model, arrays=not isinstance(training, pd.DataFrame))
    training, rows = feature_frames(adapted, training, rows)
    adapted.prepare(training)
    coded = named_columns(categorical or [], list(training.columns)) | adapted.inputs.categorical
    predictor = Predictor(adapted, Encoding.fit(training, rows, coded))
    check_round_trip(predictor, rows)
    matrix = predictor.encoding.encode(rows)
    outputs = predictor.explained_outputs(predictor(matrix), output)

    explainer = build(Problem(predictor, predictor.encoding.encode(training), repeats.seed), chosen)
    explainer.validate(matrix)
    planned = plan_runs(chosen, repeats.seed, range(repeats.runs))
    engine, spot = choose_engine(explainer, matrix, outputs, planned)
    if spot and not spot.passed:
        warnings.warn(spot.findings()[0].message, RuntimeWarning, stacklevel=2)
    values, deterministic = repeat(explainer, engine, matrix, outputs, planned)
    return Runs(
        values=values,
        features=predictor.encoding.features,
        seeds=[run.seed for run in planned],
        class_labels=predictor.labels(outputs),
        predictions=explainer.predictions(matrix, outputs),
        scale=explainer.scale,
        deterministic=deterministic,
        engine=engine,
        samples=explainer.samples,
        slopes=explainer.slopes,
        background_rows=explainer.backgrounds(planned),
    )
