"""Recognises a spreadsheet's row of totals, which would otherwise be read as data."""

import math
import re
from collections.abc import Callable

import pandas as pd

from woe_lib.data import numbers
from woe_lib.data.numbers import Mark
from woe_lib.data.read.table import Table
from woe_lib.data.text import as_text
from woe_lib.errors import InputError

_LABEL = re.compile(r"((grand |sub)?totals?|sum|summe|gesamt):?", re.IGNORECASE)
_MARKS: tuple[Mark, ...] = (".", ",")
# A few small numbers add up to another by chance.
_FEWEST_TERMS = 5
# A sheet may save a total rounded as it shows it.
_ROUNDING = 1e-3


def refuse_totals(last_piece: Table, whole_column: Callable[[str], pd.Series]) -> None:
    """Raises InputError if a file ends in a row of totals.

    `last_piece` ends the file, and `whole_column` returns one column of all of that file.
    """
    if not last_piece.sheet_columns:
        return
    last = _text(last_piece.frame[[*last_piece.sheet_columns]].iloc[-1].astype("str"))
    if sign := _sign_of_totals(last, lambda name: _text(whole_column(name))):
        raise InputError(
            f"{last_piece.place(len(last_piece.frame) - 1)}, {sign}, so this seems to be a row of "
            "totals. Remove it, or move it up if it is data."
        )


def _text(cells: pd.Series) -> pd.Series:
    return as_text(cells).fillna("").set_axis(cells.index)


def _sign_of_totals(last: pd.Series, column: Callable[[str], pd.Series]) -> str | None:
    """Returns what marks the last row as totals, if anything does: its label, or its numbers."""
    for name, cell in last.items():
        if _LABEL.fullmatch(cell) and (column(str(name)) == cell).sum() == 1:
            return f'column "{name}" has "{cell}"'
    filled = last[last != ""].astype("str")
    numeric = filled[
        numbers.fits_decimal_mark(filled, ".") | numbers.fits_decimal_mark(filled, ",")
    ]
    summed = numeric.index[numeric.str.contains("[1-9]")]
    # One sum is proof only in a row that holds nothing else.
    enough = len(summed) > 1 or len(summed) == len(filled) == 1
    if enough and all(_ends_in_its_sum(column(str(name))) for name in summed):
        return f'column "{summed[0]}" has the sum of the cells above it'
    return None


def _ends_in_its_sum(column: pd.Series) -> bool:
    for mark in _MARKS:
        if (fits := numbers.fits_decimal_mark(column, mark)).iloc[-1]:
            values = numbers.parse(column[fits], mark).astype("float64")
            terms, total = values.iloc[:-1], values.iloc[-1]
            enough = (terms != 0).sum() >= _FEWEST_TERMS
            if enough and math.isclose(terms.sum(), total, rel_tol=_ROUNDING):
                return True
    return False
