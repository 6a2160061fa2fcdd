"""Recognises columns that are seldom meant as features: dates, ids and a saved index."""

import re

import pandas as pd
from pandas.api.types import infer_dtype, is_integer_dtype

# Fewer rows than this are often all different by chance.
_ENOUGH_ROWS = 20
_MONTH = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = (
    r"(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](?:\d\d){1,2}"
    rf"|\d\d?[- ]{_MONTH}[- ]\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}})(?:[ T]\d\d?:\d\d.*)?"
)
_DATE_NAME = re.compile(
    r"(?i:date|datum|fecha|(^|[\W_])(day|dt|dob|at|on|since|time|timestamp|start|end|due)$"
    r"|born|birth|joined|opened|closed|created|issued|applied)|[a-z](At|On|Day|Dt)$"
)
# A spreadsheet's day numbers for the years 1927 to 2064.
_SERIAL_DAYS = (10_000, 60_000)
_ID_NAME = re.compile(r"(?i:(^|[\W_])(p?id|uuid|key|index|no|nr)$|^row)|[a-z](Id|ID)$")


def is_unnamed(name: str) -> bool:
    """Returns whether a name is empty, or is a placeholder for a column that had no name."""
    return bool(re.fullmatch(r"Unnamed: \d+(\.\d+)?|__index_level_\d+__|", name))


def named_like_id(name: str) -> bool:
    """Returns whether a column's name suggests an id, as `customer_id` does."""
    return bool(_ID_NAME.search(name))


def is_date(values: pd.Series) -> bool:
    """Returns whether a column has a date type, or is text that nearly always looks like a date."""
    if values.dtype.kind == "M":
        return True
    if infer_dtype(values) != "string":
        return False
    dated = values[values.notna() & ~values.isin(["infinity", "-infinity"])]
    return bool(len(dated) and dated.head(1000).str.fullmatch(_DATE).mean() > 0.9)


def is_serial_date(name: str, values: pd.Series) -> bool:
    """Returns whether a column is named like a date and holds a spreadsheet's day numbers."""
    if values.dtype.kind not in "iuf" or not _DATE_NAME.search(name):
        return False
    return bool(values.count() and values.dropna().between(*_SERIAL_DAYS).all())


def is_free_text(values: pd.Series) -> bool:
    """Returns whether a column is text that differs in nearly every row, as names do."""
    count = values.count()
    is_text = infer_dtype(values) == "string"
    return bool(is_text and count >= _ENOUGH_ROWS and values.nunique() > 0.9 * count)


def is_serial(name: str, values: pd.Series) -> bool:
    """Returns whether a column holds unique integers that count up or are named like an id."""
    if not is_integer_dtype(values) or len(values) < _ENOUGH_ROWS or not values.is_unique:
        return False
    return named_like_id(name) or bool((values.diff().iloc[1:] == 1).all())
