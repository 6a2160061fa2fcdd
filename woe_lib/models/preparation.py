"""Finds by trial how a model wants the columns that a file leaves in doubt.

A file does not tell a date from text, and reading it cleans the spelling of levels. A function or
a transformer of the user's own does not say which it was fitted on, so we ask it.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from woe_lib.arrays import Floats
from woe_lib.checks.check import Check
from woe_lib.data.columns.spellings import Spellings
from woe_lib.errors import InputError
from woe_lib.models.model import Columnwise, Linear, Model, Trees
from woe_lib.models.saved_versions import blaming_versions

Conversions = Mapping[str, Callable[[pd.Series], pd.Series]]

_PROBE_ROWS = 100
_NO_SUCH_LEVEL = "no such level"
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d.*)?")


def prepare(model: Model, training: pd.DataFrame, spellings: Spellings | None = None) -> Model:
    """Returns the model to use from now on, ready to predict on frames like `training`.

    `spellings` gives, by column, each cleaned level's spelling in the file.
    """
    spellings = {name: own for name, own in (spellings or {}).items() if name in training and own}
    respelled = {name: partial(_respell, own) for name, own in spellings.items()}
    dates = {str(name): _as_dates for name, column in training.items() if _holds_dates(column)}
    doubtful: Conversions = {**respelled, **dates}
    with blaming_versions(model.saved_versions):
        if not doubtful:
            model.prepare(training)
            return model
        probe = _probe(training, spellings)
        chosen = first = _first_that_works(model, training, probe, doubtful, set(dates))
    for name in doubtful:
        plain = {other: own for other, own in chosen.items() if other != name}
        rest = convert(probe, plain)
        if name in dates:
            needed = name in chosen and _attempt(model, rest) is None
        else:
            needed = _knows_file_spelling(model, rest, name, spellings[name])
        chosen = {**plain, name: doubtful[name]} if needed else plain
    if chosen:
        model = Converting(model, chosen, dates=[name for name in chosen if name in dates])
    if chosen.keys() != first.keys():
        model.prepare(training)
    return model


class Converting(Model):
    """Wraps a model that needs some columns in the file's own spelling, or as dates."""

    def __init__(self, model: Model, conversions: Conversions, dates: list[str]) -> None:
        self.model, self.conversions, self.dates = model, conversions, dates
        self._mirror()

    def __getattr__(self, name: str) -> Any:
        if name == "model":  # Unpickling asks before there is one.
            raise AttributeError(name)
        return getattr(self.model, name)

    def converted(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Returns `frame` as the wrapped model takes it."""
        return convert(frame, self.conversions)

    def prepare(self, training: pd.DataFrame) -> None:
        self.model.prepare(self.converted(training))
        self._mirror()

    def predict(self, frame: pd.DataFrame) -> Floats:
        return self.model.predict(self.converted(frame))

    def columnwise(self, training: pd.DataFrame) -> Columnwise | None:
        if (form := self.model.columnwise(self.converted(training))) is None:
            return None
        return replace(form, transform=lambda frame: form.transform(self.converted(frame)))

    def native_importances(self, training: pd.DataFrame) -> Floats | None:
        return self.model.native_importances(self.converted(training))

    def unused_features(self, training: pd.DataFrame) -> list[str] | None:
        return self.model.unused_features(self.converted(training))

    def traced_features(self, training: pd.DataFrame) -> set[str]:
        return self.model.traced_features(self.converted(training))

    def unseen_levels(self, training: pd.DataFrame) -> dict[str, list[object]] | None:
        return self.model.unseen_levels(self.converted(training))

    def trees(self) -> Trees | None:
        return self.model.trees()

    def linear(self) -> Linear | None:
        return self.model.linear()

    def by_position(self) -> bool:
        return self.model.by_position()

    def trial_checks(self, training: pd.DataFrame) -> list[Check]:
        return self.model.trial_checks(self.converted(training))

    def _mirror(self) -> None:
        for fact in Model.__annotations__:
            setattr(self, fact, getattr(self.model, fact))


def convert(frame: pd.DataFrame, conversions: Conversions) -> pd.DataFrame:
    """Returns a copy of `frame` with each conversion applied to its column."""
    frame = frame.copy(deep=False)
    for name, conversion in conversions.items():
        frame[name] = conversion(frame[name])
    return frame


def _first_that_works(
    model: Model,
    training: pd.DataFrame,
    probe: pd.DataFrame,
    doubtful: Conversions,
    dates: set[str],
) -> Conversions:
    """Returns the first set of conversions under which the model predicts. It may need several."""
    every = frozenset(doubtful)
    singles = [frozenset({name}) for name in doubtful]
    trials = [frozenset(), every, every & dates, every - dates, *singles]
    failures = []
    for names in dict.fromkeys([*trials, *(every - single for single in singles)]):
        conversions = {name: own for name, own in doubtful.items() if name in names}
        try:
            model.prepare(convert(training, conversions))
            model.predict(convert(probe, conversions))
        except InputError as failure:
            failures.append(failure)
        else:
            return conversions
    raise failures[0]


def _knows_file_spelling(
    model: Model, probe: pd.DataFrame, name: str, spelling: Mapping[str, str]
) -> bool:
    """Returns whether the model was fitted on the file's spelling of a column's levels.

    An encoder treats all unknown levels alike, so a spelling that fares otherwise is known.
    """

    def outputs(levels: Mapping[str, str]) -> Floats | None:
        return _attempt(model, convert(probe, {name: partial(_respell, levels)}))

    cleaned, as_in_file = outputs({}), outputs(spelling)
    if cleaned is None or as_in_file is None:
        return as_in_file is not None
    if np.array_equal(cleaned, as_in_file):
        return False
    if (unknown := outputs(dict.fromkeys(spelling, _NO_SUCH_LEVEL))) is None:
        return True
    # Where it takes both, as a hashing encoder does, the file's is the one that it will have seen.
    return bool((as_in_file != unknown).any(axis=1).sum() >= (cleaned != unknown).any(axis=1).sum())


def _attempt(model: Model, frame: pd.DataFrame) -> Floats | None:
    try:
        outputs = model.predict(frame)
    except InputError:
        return None
    return outputs if np.isfinite(outputs).all() else None


def _probe(training: pd.DataFrame, spellings: Spellings) -> pd.DataFrame:
    """Returns evenly spaced rows, and the first with each level whose spelling is in doubt."""
    rows = [np.arange(0, len(training), -(-len(training) // _PROBE_ROWS))]
    for name, spelling in spellings.items():
        first = training[name].isin(list(spelling)) & ~training[name].duplicated()
        rows.append(np.flatnonzero(first)[:_PROBE_ROWS])
    return training.iloc[np.unique(np.concatenate(rows))].reset_index(drop=True)


def _respell(spelling: Mapping[str, str], column: pd.Series) -> pd.Series:
    positions, distinct = pd.factorize(column)
    levels = pd.Series([spelling.get(level, level) for level in distinct], dtype="str")
    return pd.Series(levels.array.take(positions, allow_fill=True), index=column.index)


def _as_dates(column: pd.Series) -> pd.Series:
    return pd.to_datetime(column, format="ISO8601", errors="coerce")


def _holds_dates(column: pd.Series) -> bool:
    if column.dtype.kind != "O":
        return False
    if not _ISO_DATE.fullmatch(str(next(iter(column.dropna().head(1)), ""))):
        return False
    try:
        return bool(_as_dates(pd.Series(column.dropna().unique())).notna().all())
    except ValueError:  # Several time zones.
        return False
