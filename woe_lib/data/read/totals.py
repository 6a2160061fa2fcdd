"""Recognising a spreadsheet's row of totals, which would otherwise be read as a case."""

import math
import re

import pandas as pd

from woe_lib.data import numbers
from woe_lib.data.numbers import Mark

_LABEL = re.compile(r"((grand |sub)?totals?|sum|summe|gesamt):?", re.IGNORECASE)
_MARKS: tuple[Mark, ...] = (".", ",")
# A few small numbers add up to another by chance.
_FEWEST_TERMS = 5
# A sheet may save a total rounded as it shows it.
_ROUNDING = 1e-3


def sign_of_totals(text: pd.DataFrame) -> str | None:
    """What marks the last row as totals, if anything does: its label, or its numbers."""
    last = text.iloc[-1]
    for name, cell in last.items():
        if _LABEL.fullmatch(cell) and (text[name] == cell).sum() == 1:
            return f'column "{name}" has "{cell}"'
    filled = last[last != ""].astype("str")
    numeric = filled[numbers.fits(filled, ".") | numbers.fits(filled, ",")]
    summed = numeric.index[numeric.str.contains("[1-9]")]
    # One sum is proof only in a row that holds nothing else.
    enough = len(summed) > 1 or len(summed) == len(filled) == 1
    if enough and all(_ends_in_its_sum(text[name]) for name in summed):
        return f'column "{summed[0]}" has the sum of the cells above it'
    return None


def _ends_in_its_sum(column: pd.Series) -> bool:
    for mark in _MARKS:
        if (fits := numbers.fits(column, mark)).iloc[-1]:
            values = numbers.parse(column[fits], mark).astype("float64")
            terms, total = values.iloc[:-1], values.iloc[-1]
            enough = (terms != 0).sum() >= _FEWEST_TERMS
            if enough and math.isclose(terms.sum(), total, rel_tol=_ROUNDING):
                return True
    return False
