"""Turns the tables that a Python caller gives into DataFrames of the model's features."""

from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from woe_lib import limits
from woe_lib.errors import InputError, listed, suggest
from woe_lib.models.model import Model
from woe_lib.names import Matcher


def feature_frames(model: Model, training: Any, rows: Any) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Returns both tables, checked, with only the features and in the model's order."""
    names = model.inputs.names
    if names and isinstance(training, pd.DataFrame):
        names = tuple(model.inputs.taken_from(map(str, training.columns)))
    training = as_frame(training, "training", names)
    rows = as_frame(rows, "rows", tuple(training.columns))
    if model.inputs.count not in (None, training.shape[1]):
        raise InputError(
            f"training has {training.shape[1]} columns, but the model takes {model.inputs.count}."
        )
    if training.shape[1] > limits.FEATURES:
        raise InputError(
            f"training has {training.shape[1]:,} columns, and the limit is {limits.FEATURES:,}."
        )
    for name in training.select_dtypes("number"):
        for argument, frame in (("training", training), ("rows", rows)):
            if model.inputs.finite and frame[name].isin([np.inf, -np.inf]).any():
                raise InputError(
                    f'{argument} holds infinity in "{name}", which the model does not take. '
                    "Replace it as production does."
                )
    for name in training.columns:
        require_same_kind(name, training[name], rows[name])
    return training, rows


def require_same_kind(name: str, training: pd.Series, rows: pd.Series) -> None:
    """Raises InputError if `rows` has text where `training` has none, or the other way round."""
    if rows.dtype == training.dtype and rows.dtype != object:
        return
    known, given = (
        {False}
        if is_numeric_dtype(own) and own.count()
        else {isinstance(cell, str) for cell in own.dropna().unique()}
        for own in (training, rows)
    )
    if True in given - known and (known or is_numeric_dtype(training)):
        raise InputError(f'rows holds text in "{name}", which is a number in training.')
    if known and False in given - known:
        raise InputError(f'rows holds a number in "{name}", which is text in training.')


def as_frame(table: Any, argument: str, names: tuple[str, ...] | None) -> pd.DataFrame:
    """Returns `table` as a DataFrame with the columns `names`. `argument` names it in errors."""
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
    return frame.reset_index(drop=True)


def _select(frame: pd.DataFrame, names: tuple[str, ...], argument: str) -> pd.DataFrame:
    own = list(map(Matcher(frame.columns).find, names))
    # Where two inputs fall on one column, it belongs to the one that is spelled like it.
    missing = [
        name
        for name, column in zip(names, own, strict=True)
        if column is None or (column != name and own.count(column) > 1)
    ]
    if missing:
        raise InputError(f"{argument} lacks the model's input {listed(missing)}. Add it.")
    return frame[own].set_axis(names, axis=1)


def named_columns(columns: list[str] | list[int], features: list[str]) -> set[str]:
    """Returns the features that `categorical` gives by name or position, or raises InputError."""
    by_position = dict(enumerate(features))
    names = {by_position.get(c, str(c)) if isinstance(c, int | np.integer) else c for c in columns}
    for name in names - set(features):
        raise InputError(
            f'categorical names "{name}", which is not a feature. {suggest(name, features)}'
        )
    return names
