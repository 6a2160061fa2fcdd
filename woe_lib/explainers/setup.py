"""Turns the arguments of a Python call into a method's options and a checked problem."""

from functools import partial
from typing import Any

import pandas as pd

from woe_lib.errors import InputError, suggest
from woe_lib.explainers.base import Problem
from woe_lib.explainers.frames import feature_frames, named_columns
from woe_lib.explainers.registry import EXPLAINERS
from woe_lib.models.adapt import adapt
from woe_lib.models.checks import check_alone, check_round_trip
from woe_lib.models.codes import with_encoding
from woe_lib.models.preparation import prepare
from woe_lib.spec.explainers import METHODS
from woe_lib.spec.method import BackgroundOptions, MethodOptions


def parse_method(method: str, options: dict[str, Any]) -> MethodOptions:
    """Returns the method's validated options. Raises InputError for a wrong method or option."""
    methods = [name for name, kind in METHODS.items() if kind in EXPLAINERS]
    if method not in methods:
        raise InputError(f'method is "{method}". {suggest(str(method), methods)}')
    return METHODS[method].parse(options, method)


def prepare_problem(
    model: Any,
    training: Any,
    rows: Any,
    categorical: list[str] | list[int] | None,
    seed: int,
    options: MethodOptions,
    output: object = "predicted",
    features_from: str | None = None,
) -> tuple[Problem, pd.DataFrame]:
    """Returns the problem, and `rows` as a frame of its features."""
    whole = training if isinstance(training, pd.DataFrame) else None
    adapted = adapt(model, arrays=whole is None)
    training, rows = feature_frames(adapted, training, rows)
    adapted = prepare(adapted, training)
    coded = named_columns(categorical or [], list(training.columns))
    predictor = with_encoding(adapted, training, rows, coded)
    check_alone(predictor, training)
    check_round_trip(predictor, rows)
    encoded, backgrounds = predictor.encoding.encode(training), {}
    if isinstance(options, BackgroundOptions) and (where := options.background_where):
        from woe_lib.data.conditions import rows_meeting

        predictions = partial(predictor.explained, encoded, output)

        table = training if whole is None else whole
        backgrounds[where] = rows_meeting(where, "background_where", table, {}, predictions)
    return Problem(
        predictor, encoded, seed, backgrounds=backgrounds, features_from=features_from
    ), rows
