"""Tidies text, and converts typed cells to text."""

import datetime
from decimal import Decimal
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

_PADDING = " \t\r\n\x00\xa0\u2009\u200b\u202f\u3000\ufeff"


def tidy(cells: pa.Array) -> pa.Array:
    """Returns the cells trimmed and in Unicode NFC, so that text that looks the same is equal."""
    cells = pc.utf8_trim(cells, _PADDING)
    if pc.all(pc.string_is_ascii(cells)).as_py() is False:
        return pa.array(pd.Series(cells, dtype="str").str.normalize("NFC"), pa.large_string())
    return cells


def tidy_name(name: object) -> str:
    """Returns a column's name as text, without the padding around it."""
    return str(name).strip(_PADDING)


def spell(value: Any) -> str:
    """Returns one typed cell as a CSV file would hold it. Floats keep every digit."""
    if value is None or value is pd.NA or value is pd.NaT:
        return ""
    if isinstance(value, float) and value != value:
        return ""
    if isinstance(value, Decimal):
        digits = f"{value:f}"
        return digits.rstrip("0").rstrip(".") if "." in digits else digits
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    return str(value)


def is_decimal(values: pd.Series) -> bool:
    """Returns whether a column has exact decimals, which may hold more digits than a float does."""
    kind = values.dtype
    return isinstance(kind, pd.ArrowDtype) and bool(pa.types.is_decimal(kind.pyarrow_dtype))


def as_text(values: pd.Series) -> pd.Series:
    """Returns any column as tidy text. Empty cells become missing, and 12.0 becomes "12"."""
    if not isinstance(values.dtype, pd.StringDtype):
        whole = (int(v) if isinstance(v, float) and v.is_integer() else v for v in values.tolist())
        values = pd.Series([spell(value) for value in whole], dtype="str")
    text = pd.Series(tidy(pa.array(values, pa.large_string())), dtype="str")
    return text.mask(text == "")
