"""Asks a model about its input by calling it on a few training rows."""

from collections.abc import Iterable, Sequence
from itertools import cycle, islice
from typing import Any

import numpy as np
import pandas as pd

from woe_lib.arrays import Floats, Ints
from woe_lib.errors import InputError
from woe_lib.models.model import Model
from woe_lib.models.watching import Arrivals, watching_encoders

NO_SUCH_LEVEL = "no such level"

_ROWS = 100
_MOST_LEVELS = 1000


def spread(frame: pd.DataFrame, rows: int = _ROWS, covering: Iterable[str] = ()) -> pd.DataFrame:
    """Returns evenly spaced rows, and the first with each value of the `covering` columns."""
    return frame.iloc[spread_positions(frame, rows, covering)].reset_index(drop=True)


def spread_positions(frame: pd.DataFrame, rows: int = _ROWS, covering: Iterable[str] = ()) -> Ints:
    """Returns the positions of the rows that `spread` gives."""
    chosen = [np.arange(0, len(frame), -(-len(frame) // rows))]
    chosen += [np.flatnonzero(~frame[name].duplicated())[:_MOST_LEVELS] for name in covering]
    return np.unique(np.concatenate(chosen))


def with_cells(frame: pd.DataFrame, name: str, cells: Sequence[Any]) -> pd.DataFrame:
    """Returns a copy whose column `name` repeats `cells`, which are text or None for a gap."""
    frame = frame.copy(deep=False)
    column = pd.Series([*islice(cycle(cells), len(frame))], frame.index, dtype="str")
    if isinstance(kind := frame[name].dtype, pd.CategoricalDtype):
        levels = dict.fromkeys([*map(str, kind.categories), *column.dropna().unique()])
        column = column.astype(pd.CategoricalDtype([*levels], kind.ordered))
    frame[name] = column
    return frame


def attempt(model: Model, frame: pd.DataFrame) -> Floats | None:
    """Returns the model's outputs, or None if it fails or gives something that is not finite."""
    try:
        with model.on_trial():
            outputs = model.predict(frame)
    except InputError:
        return None
    return outputs if np.isfinite(outputs).all() else None


def watched(model: Model, frame: pd.DataFrame) -> tuple[Floats | None, Arrivals]:
    """Returns what `attempt` does, and what reached scikit-learn's encoders meanwhile."""
    with watching_encoders() as arrivals:
        return attempt(model, frame), arrivals


def rows_apart(one: Floats, other: Floats, tolerance: float = 1e-6) -> int:
    """Returns how many rows differ by more than `tolerance` times the largest output."""
    return int((np.abs(one - other).max(axis=1) > tolerance * np.abs(one).max()).sum())


def recorded(model: Model, frame: pd.DataFrame, names: Iterable[str]) -> set[str]:
    """Returns those of the columns whose fitted levels can be read from the model."""
    row = frame.head(1)
    for name in (names := set(names)):
        row = with_cells(row, name, [NO_SUCH_LEVEL])
    return names & set(model.unseen_levels(row) or ()) if names else names


def knows(model: Model, frame: pd.DataFrame, name: str) -> bool:
    """Returns whether the model was fitted on the cells of a column, as far as can be told.

    An encoder that is out of sight treats all unknown levels alike, so one that fares otherwise
    is known.
    """
    if recorded(model, frame, [name]):
        return name not in (model.unseen_levels(frame) or ())
    own, met = watched(model, frame)
    unknown, made_up = watched(model, with_cells(frame, name, [NO_SUCH_LEVEL]))
    return own is not None and (
        unknown is None or met.unknown < made_up.unknown or rows_apart(own, unknown) > 0
    )


def reaches_encoder(model: Model, frame: pd.DataFrame, name: str) -> bool:
    """Returns whether one of scikit-learn's encoders is seen to know cells of the column."""
    made_up = watched(model, with_cells(frame, name, [NO_SUCH_LEVEL]))[1]
    return made_up.unknown > 0 and made_up.unknown > watched(model, frame)[1].unknown


def depends_on_batch(how: str) -> InputError:
    """Returns the refusal of a model whose score for a row depends on the rows sent with it."""
    return InputError(
        f"model scores a row according to the rows that are sent with it: {how} Explainers send "
        "batches of their own, so no explanation would be this model's. Such a model makes its "
        "category codes, dummy columns, fills or scales anew in each call, as `.cat.codes` and "
        "`pd.get_dummies` do. Fix them to those of the training data."
    )
