"""Lists the ways in which a model may want a column otherwise than we read it.

A file does not tell a date or a code from text, None from NaN, or one type of number from another.
And we trim text and keep the word `NA`, where pandas, which the model was probably fitted on, does
neither.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_numeric_dtype

from woe_lib.checks.models import Need
from woe_lib.data.columns.spellings import GAP, OVERRULED, Spellings
from woe_lib.data.text import as_text
from woe_lib.models.converting import Conversions

PLAIN: tuple[Need, ...] = ("blanks", "spelled", "gap_words")
"""The doubts whose conversions together give the file as pandas reads it."""

OF_NUMBERS: tuple[Need, ...] = ("whole", "digits")
"""The doubts about numbers from a text file, which a model may look up by their text."""

_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d.*)?")


@dataclass(frozen=True)
class Doubt:
    """Holds one conversion of one column. `cells` are the levels that it changes, None a gap."""

    column: str
    need: Need
    cells: tuple[str | None, ...]
    conversion: Callable[[pd.Series], pd.Series] = field(compare=False)


def doubts_about(training: pd.DataFrame, spellings: Spellings, *, typed: bool) -> list[Doubt]:
    """Returns the doubts in the order in which they apply. `typed` adds those on types alone."""
    found = []
    for name in training.columns:
        column, written = training[name], dict(spellings.get(name, {}))
        written.pop(OVERRULED, None)
        if name in spellings and is_numeric_dtype(column):
            if (column.dropna() % 1 == 0).all():
                found.append(Doubt(name, "whole", (), _as_whole))
            found.append(Doubt(name, "digits", (), partial(_as_digits, written)))
            if typed and column.hasnans:
                found.append(Doubt(name, "nones", (None,), _with_nones))
            written = {}
        if GAP in written:
            blank = partial(_respell, {GAP: written.pop(GAP)})
            found.append(Doubt(name, "blanks", (None,), blank))
        words = [level for level, own in written.items() if own is None]
        if padded := {level: own for level, own in written.items() if own is not None}:
            found.append(Doubt(name, "spelled", (*padded,), partial(_respell, padded)))
        found += [Doubt(name, "gap_words", (w,), partial(_respell, {w: None})) for w in words]
        if _holds_dates(column):
            found.append(Doubt(name, "dates", (), _as_dates))
        elif typed and is_numeric_dtype(column):
            found.append(Doubt(name, "single", (), _as_single))
        elif typed and (column.hasnans or words) and infer_dtype(column) == "string":
            found.append(Doubt(name, "nones", (None,), _with_nones))
    return found


def may_be_misread(training: pd.DataFrame, spellings: Spellings) -> bool:
    """Returns whether a model could take two readings of some column, and score them otherwise."""
    doubts = doubts_about(training, spellings, typed=True)
    return any(doubt.cells or doubt.need in OF_NUMBERS for doubt in doubts)


def conversions_for(doubts: Iterable[Doubt], chosen: frozenset[Doubt]) -> Conversions:
    """Returns the conversions of the `chosen` doubts, in the order of `doubts`."""
    return [(doubt.column, doubt.conversion) for doubt in doubts if doubt in chosen]


def _respell(spelling: Mapping[str, str | None], column: pd.Series) -> pd.Series:
    positions, distinct = pd.factorize(column)
    levels = [spelling.get(level, level) for level in distinct]
    values = pd.array([*levels, spelling.get(GAP)], dtype="str").take(positions)
    if not isinstance(column.dtype, pd.CategoricalDtype):
        return pd.Series(values, index=column.index)
    known = [spelling.get(level, level) for level in column.cat.categories]
    kept = pd.Series([*known, spelling.get(GAP)], dtype="str").dropna().unique()
    return pd.Series(pd.Categorical(values, kept, column.cat.ordered), index=column.index)


def _as_digits(spelling: Mapping[str, str | None], column: pd.Series) -> pd.Series:
    positions, distinct = pd.factorize(column)
    levels = [spelling.get(level, level) for level in as_text(pd.Series(distinct))]
    return pd.Series(pd.array([*levels, None], dtype="str").take(positions), index=column.index)


def _as_whole(column: pd.Series) -> pd.Series:
    """Returns nullable integers. A fraction stays one, and does not change the cells beside it."""
    numbers = column.astype(np.float64)
    whole = (numbers == numbers.round()) & (numbers.abs() < 2**63)
    integers = column.where(whole).astype("Int64")
    others = ~whole & numbers.notna()
    return integers.astype(object).mask(others, numbers) if others.any() else integers


def _with_nones(column: pd.Series) -> pd.Series:
    """Returns text with None for its gaps. Numbers stay as they are."""
    if is_numeric_dtype(column):
        return column
    return pd.Series(column.to_numpy(object, na_value=None), index=column.index, dtype=object)


def _as_single(column: pd.Series) -> pd.Series:
    return column.astype(np.float32)


def _as_dates(column: pd.Series) -> pd.Series:
    return pd.to_datetime(column, format="ISO8601", errors="coerce")


def _holds_dates(column: pd.Series) -> bool:
    if column.dtype.kind != "O":
        return False
    if not _ISO_DATE.fullmatch(str(column.iloc[column.notna().argmax()])):
        return False
    try:
        return bool(_as_dates(pd.Series(column.dropna().unique())).notna().all())
    except ValueError:  # Several time zones.
        return False
