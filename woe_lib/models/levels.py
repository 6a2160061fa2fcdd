"""Maps the values of a column back to the category levels that a model was fitted on."""

import unicodedata
from collections.abc import Iterable
from typing import Any, Self

import numpy as np
import pandas as pd

from woe_lib.arrays import Floats, Ints
from woe_lib.data.columns.spellings import GAP_WORDS

_GAP, _UNSEEN = -1, -2


class Levels:
    """Holds the fitted levels of one column, in the model's order.

    A file loses what tells " a" from "a", "7" from 7 and "True" from True. A value therefore
    matches the level that it equals or, failing that, the level that is written the same way.
    """

    def __init__(self, fitted: Iterable[Any], *, ordered: bool = False, text: bool = False) -> None:
        fitted = [level.item() if isinstance(level, np.generic) else level for level in fitted]
        self._fitted, self._ordered = fitted, ordered
        self.values = [*dict.fromkeys(level for level in fitted if not pd.isna(level))]
        self.text = text or any(isinstance(level, str) for level in self.values)
        self._exact = {level: code for code, level in enumerate(self.values)}
        self._written = {_written(level): code for level, code in reversed(self._exact.items())}
        # Some encoders tell None from NaN, and `astype(str)` used to spell a gap out.
        self._gap: Any = None if any(level is None for level in fitted) else np.nan
        blank = _GAP if any(map(pd.isna, fitted)) else self._exact.get("", _GAP)
        self._gap_code = self._exact.get("nan", blank)

    def __or__(self, other: Self) -> Self:
        """Returns these levels, followed by those that only `other` has."""
        ordered, text = self._ordered or other._ordered, self.text or other.text
        return type(self)([*self._fitted, *other._fitted], ordered=ordered, text=text)

    @classmethod
    def of(cls, column: pd.Series) -> Self:
        """Returns the levels that `astype("category")` gives a training column."""
        return cls(column.astype("category").cat.categories)

    def codes(self, column: pd.Series) -> Floats:
        """Returns each value's position among the levels, or NaN if it is missing or unseen."""
        positions, _, codes = self._match(column)
        return np.where(codes < 0, np.nan, codes)[positions]

    def restore(self, column: pd.Series) -> pd.Series:
        """Returns `column` spelled and typed as in fitting. Unseen values are kept."""
        positions, distinct, codes = self._match(column)
        restored = [
            self.values[code] if code >= 0 else self._gap if code == _GAP else self._unseen(value)
            for value, code in zip(distinct, codes, strict=True)
        ]
        if not self.text and not column.hasnans:
            restored.pop()  # With no gap to hold, integers and booleans keep their type.
        values = pd.Series(restored, dtype=object if self.text else None)
        return pd.Series(values.array.take(positions), index=column.index, dtype=values.dtype)

    def categorical(self, column: pd.Series) -> pd.Series:
        """Returns `column` with the `category` type that it had in fitting."""
        positions, _, codes = self._match(column)
        values = pd.Categorical.from_codes(
            np.maximum(codes, -1)[positions], self.values, self._ordered
        )
        return pd.Series(values, index=column.index)

    def unseen(self, column: pd.Series) -> list[object]:
        """Returns the distinct values of `column` that match no fitted level."""
        _, distinct, codes = self._match(column)
        return [value for value, code in zip(distinct, codes, strict=True) if code == _UNSEEN]

    def as_fitted(self, column: pd.Series) -> bool:
        """Returns whether `column` is already spelled as in fitting."""
        return all(
            pd.isna(own) and (own is None) == (value is None) if pd.isna(value) else own == value
            for value, own in zip(column.tolist(), self.restore(column).tolist(), strict=True)
        )

    def _match(self, column: pd.Series) -> tuple[Ints, list[Any], Ints]:
        """Returns each row's position among the distinct values, those values, and their codes.

        The last distinct value is NaN, which is where position -1 points.
        """
        positions, found = pd.factorize(column)
        distinct = found.tolist()
        codes = [*map(self._code, distinct), self._gap_code]
        return positions, [*distinct, np.nan], np.array(codes)

    def _code(self, value: Any) -> int:
        if value in self._exact:
            return self._exact[value]
        # A model that has no level for such a word was fitted with gaps in its place.
        otherwise = self._gap_code if value in GAP_WORDS else _UNSEEN
        return self._written.get(_written(value), otherwise)

    def _unseen(self, value: Any) -> Any:
        # Encoders sort what they are given, which fails on a mix of text and numbers.
        return str(value) if self.text else _written(value)


def as_words(column: pd.Series) -> pd.Series:
    """Returns `column` as text, missing values included, for a library that needs it so."""
    whole = (int(v) if isinstance(v, float) and v.is_integer() else v for v in column.tolist())
    return pd.Series([*map(str, whole)], index=column.index, dtype=object)


def _written(value: Any) -> Any:
    """Returns a key that is equal for all spellings of one value."""
    if not isinstance(value, str):
        return value if isinstance(value, int | float) else str(value)
    text = unicodedata.normalize("NFC", " ".join(value.split()))
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    if not text.lstrip("+-").replace(".", "", 1).isdecimal():
        return text
    try:
        return float(text) if "." in text else int(text)
    except ValueError:
        return text
