"""Parses numbers that are written as text, with a decimal point or a decimal comma."""

import math
from typing import Literal

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

Mark = Literal[".", ","]

NOT_AVAILABLE = frozenset({"", "na", "n/a", "nan", "null", "#n/a", "<na>"})
"""What counts as missing in a number column, in lower case."""

_SPACERS = " '\xa0\u2009\u202f\u2019"


def _pattern(decimal: str, thousands: str) -> str:
    whole = f"[0-9]+|[1-9][0-9]{{0,2}}(?:[{thousands}{_SPACERS}][0-9]{{3}})+"
    digits = f"(?:{whole})(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+"
    return f"[-+\u2212]?(?:(?:{digits})(?:[eE][-+]?[0-9]+)?|(?i:inf|infinity))"


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}


def fits_decimal_mark(text: pd.Series, mark: Mark) -> pd.Series:
    """Returns, for each cell, whether it is a number when `mark` is the decimal mark."""
    return text.str.fullmatch(f"(?:{_PATTERNS[mark]})")


def proven_marks(text: pd.Series) -> list[Mark]:
    """Returns the decimal marks that some cell needs, the commoner first. 1.234 needs neither."""
    point, comma = fits_decimal_mark(text, "."), fits_decimal_mark(text, ",")
    needs: dict[Mark, int] = {".": (point & ~comma).sum(), ",": (comma & ~point).sum()}
    return sorted((mark for mark in needs if needs[mark]), key=lambda mark: -needs[mark])


def plain(text: pd.Series) -> pd.Series | None:
    """Returns `text` as correctly rounded numbers, or None unless all are in Python's notation."""
    cells = pa.array(text)
    # A cast that fails is slow, so each is tried on the first cells first.
    try:
        cells[:100].cast(pa.float64())
        numbers = cells.cast(pa.float64())
    except pa.ArrowInvalid:
        return None
    if not cells.null_count:
        try:
            pc.utf8_ltrim(cells[:100], "+").cast(pa.int64())
            numbers = pc.utf8_ltrim(cells, "+").cast(pa.int64())
        except pa.ArrowInvalid:
            pass
    return pd.Series(numbers.to_numpy(zero_copy_only=False), index=text.index)


def bare(text: pd.Series, mark: Mark) -> pd.Series:
    """Returns `text` rewritten in Python's notation. Every cell must be missing or fit `mark`."""
    thousands = "," if mark == "." else "."
    digits = text.str.replace(f"[{thousands}{_SPACERS}]", "", regex=True)
    return digits.str.replace(",", ".").str.replace("\u2212", "-")


def parse(text: pd.Series, mark: Mark) -> pd.Series:
    """Returns the numbers in `text`. Every cell must be missing or fit `mark`."""
    numbers = plain(bare(text, mark))
    assert numbers is not None
    return numbers


def bounded(values: pd.Series, known: pd.Series | None = None) -> pd.Series:
    """Returns `values` with infinities replaced by the ends of the finite range of `known`.

    `known` defaults to `values`. An infinity is replaced only if `known` has one of the same sign.
    """
    known = values if known is None else known
    if known.dtype.kind != "f" or not (endless := known.abs().isin([math.inf])).any():
        return values
    ends = {-math.inf: known[~endless].min(), math.inf: known[~endless].max()}
    return values.replace({end: ends[end] for end in known[endless].unique()})
