"""`woe_lib.explain`: repeated explanations in this process."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field

from woe_lib import limits
from woe_lib.data.columns.encoding import Encoding
from woe_lib.errors import InputError, listed, suggest
from woe_lib.explainers.base import Problem
from woe_lib.explainers.registry import EXPLAINERS, build
from woe_lib.explainers.repeat import choose_engine, repeat
from woe_lib.explainers.run import plan_runs
from woe_lib.models.adapt import adapt
from woe_lib.models.checks import check_round_trip
from woe_lib.models.model import Model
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
    training, rows = _frames(adapted, training, rows)
    adapted.prepare(training)
    coded = _named(categorical or [], list(training.columns)) | adapted.inputs.categorical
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


def _frames(model: Model, training: Any, rows: Any) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Both tables, with the features alone and in the model's order."""
    training = _frame(training, "training", model.inputs.names)
    rows = _frame(rows, "rows", tuple(training.columns))
    if model.inputs.count not in (None, training.shape[1]):
        raise InputError(
            f"training has {training.shape[1]} columns, but the model takes {model.inputs.count}."
        )
    if training.shape[1] > limits.FEATURES:
        raise InputError(
            f"training has {training.shape[1]:,} columns, and the limit is {limits.FEATURES:,}."
        )
    for name in training.select_dtypes("number"):
        if not pd.api.types.is_numeric_dtype(rows[name]) and rows[name].notna().any():
            raise InputError(f'rows holds text in "{name}", which is a number in training.')
    return training, rows


def _frame(table: Any, argument: str, names: tuple[str, ...] | None) -> pd.DataFrame:
    if isinstance(table, pd.Series):
        table = table.to_frame().T
    if not isinstance(table, pd.DataFrame):
        cells = np.atleast_2d(table)
        if cells.ndim != 2 or (names and cells.shape[1] != len(names)):
            wanted = len(names) if names else "features"
            raise InputError(f"{argument} has shape {cells.shape}. It must be (rows, {wanted}).")
        table = pd.DataFrame(cells, columns=names or [f"x{j}" for j in range(cells.shape[1])])
    frame = table.rename(columns=str).infer_objects()
    if frame.empty:
        raise InputError(f"{argument} is empty.")
    if frame.columns.has_duplicates:
        twice = listed(frame.columns[frame.columns.duplicated()])
        raise InputError(f"{argument} has more than one column named {twice}. Rename them.")
    if names:
        frame = _select(frame, names, argument)
    for name, values in frame.items():
        if values.dtype.kind in "mM":
            raise InputError(f'{argument} holds dates in "{name}". Make it a number, or drop it.')
        if values.dtype.kind == "f" and np.isinf(values).any():
            raise InputError(f'{argument} holds infinity in "{name}". Replace it.')
    return frame.reset_index(drop=True)


def _select(frame: pd.DataFrame, names: tuple[str, ...], argument: str) -> pd.DataFrame:
    # LightGBM records names with underscores for spaces.
    own = {name.replace(" ", "_"): name for name in frame.columns} | {n: n for n in frame.columns}
    if missing := [name for name in names if name not in own]:
        raise InputError(f"{argument} lacks the model's input {listed(missing)}. Add it.")
    return frame[[own[name] for name in names]].set_axis(names, axis=1)


def _named(columns: list[str] | list[int], features: list[str]) -> set[str]:
    by_position = dict(enumerate(features))
    names = {by_position.get(c, str(c)) if isinstance(c, int | np.integer) else c for c in columns}
    for name in names - set(features):
        raise InputError(
            f'categorical names "{name}", which is not a feature. {suggest(name, features)}'
        )
    return names
