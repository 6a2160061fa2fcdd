"""Gives each column its type: the one that pandas.read_csv gives on a clean file."""

from collections.abc import Collection
from contextlib import suppress
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.types import infer_dtype, is_bool_dtype, is_numeric_dtype

from woe_lib.data import numbers
from woe_lib.data.numbers import NOT_AVAILABLE, Mark
from woe_lib.data.read.table import Table
from woe_lib.data.text import as_text, is_decimal
from woe_lib.errors import InputError

Want = Literal["any", "number", "text", "category"]
"""The type to read a column as. `any` refuses a mix of numbers and words; `category` keeps it."""

_AMOUNT = r"[-(]?[$€£¥] ?-?[0-9][0-9., ]*\)?|-?[0-9][0-9., ]*\s?[%$€£¥]"
_TRUTH = {"true": True, "false": False}


class ColumnReader:
    """Reads typed columns from one table.

    `missing` lists the user's markers for a missing value. `on_infinity` is the advice in the error
    for an infinite value, or None to allow such values.
    """

    def __init__(
        self, table: Table, missing: Collection[str] = (), on_infinity: str | None = "Correct it."
    ) -> None:
        self.table, self._on_infinity = table, on_infinity
        self._markers = [marker.strip() for marker in missing]
        marked = pd.Series(self._markers, dtype="str")
        self._marked_numbers = numbers.parse(
            marked[numbers.fits_decimal_mark(marked, ".")], "."
        ).tolist()

    def read(self, name: str, want: Want = "any") -> pd.Series:
        """Returns a column that a model will see. Raises InputError for any doubtful cell."""
        self.table.check_distinct(name)
        values = self._typed(name, want)
        if self._on_infinity and is_numeric_dtype(values):
            infinite = np.isinf(values.astype(np.float64))
            if infinite.any():
                raise self._refusal(name, infinite, f"which is infinite. {self._on_infinity}")
        elif self._is_nested(name):
            raise InputError(
                f'{self.table.label}: column "{name}" holds lists or records. '
                "Give each value a column of its own, or list it in data.drop."
            )
        return values

    def carry(self, name: str) -> pd.Series:
        """Returns a column that no model will see. No cell is refused, and ids keep every digit."""
        if name in self.table.untyped or is_decimal(self.table.frame[name]):
            text = self.text(name)
            if text.str.fullmatch("0[0-9]+|[0-9]{16,}").any():
                return text
        with suppress(InputError):
            return self._typed(name, "any")
        return self.text(name)

    def read_like(self, name: str, training: pd.Series) -> pd.Series:
        """Returns a column with the type of `training`, as far as its values allow."""
        self.table.check_distinct(name)
        if isinstance(training.dtype, pd.CategoricalDtype):
            known = training.cat.categories
            values = self.read_like(name, pd.Series(known))
            new = pd.Index(values.dropna().unique()).difference(known)
            levels = known.append(new) if len(new) else known
            return values.astype(pd.CategoricalDtype(levels, ordered=training.cat.ordered))
        if infer_dtype(training) == "boolean":
            values = self._booleans(name)
        elif is_numeric_dtype(training):
            values = self.read(name, "number")
            if isinstance(values.dtype, pd.CategoricalDtype):
                values = pd.Series(np.asarray(values))
            if training.dtype.kind == "f":
                return values.astype(training.dtype)
        elif training.dtype.kind == "M":
            return self._times(name, training)
        else:
            values = self.read(name, "text")
            self._refuse_codes(name, values, training)
        with suppress(ValueError, TypeError), np.errstate(invalid="ignore"):
            cast = values.astype(training.dtype)
            if cast.isna().equals(values.isna()) and (cast == values)[values.notna()].all():
                return cast
        return values

    def text(self, name: str) -> pd.Series:
        """Returns a column as tidy text, in which the user's markers are missing values."""
        text = as_text(self.table.frame[name])
        return text.mask(text.isin(self._markers)) if self._markers else text

    def digits(self, name: str) -> pd.Series:
        """Returns a numeric column as text, with a decimal point and every digit as written."""
        known, values = self.read(name, "number").notna(), self.table.frame[name]
        if is_decimal(values) or values.dtype.kind == "f":
            text = pd.Series(pa.array(values).cast(pa.string()), dtype="str")
        elif is_numeric_dtype(values) or infer_dtype(values) == "boolean":
            text = as_text(values.astype("Int64"))
        else:
            text = self.text(name).where(known)
            text = numbers.bare(text, self._mark(name, text, text.dropna()))
        return text.where(known)

    def _typed(self, name: str, want: Want) -> pd.Series:
        values = self.table.frame[name]
        if isinstance(values.dtype, pd.CategoricalDtype):
            levels = values.cat.categories
            if infer_dtype(levels) == "string" and want != "number":
                tidied = as_text(pd.Series(levels)).dropna().drop_duplicates()
                kept = pd.CategoricalDtype(tidied[~tidied.isin(self._markers)], values.cat.ordered)
                return self.text(name).astype(kept)
            if is_numeric_dtype(levels) and want != "text":
                return values.cat.remove_categories(levels[levels.isin(self._marked_numbers)])
        if want == "text":
            return self.text(name)
        if is_decimal(values):
            # By way of text, 0.1 becomes the float that a CSV file would give.
            values = pa.array(values).cast(pa.string()).cast(pa.float64()).to_pandas()
        if is_bool_dtype(values) or infer_dtype(values) == "boolean":
            return values
        if is_numeric_dtype(values):
            return self._unmarked(values)
        if want == "number" or name in self.table.untyped:
            return self._parse(name, want)
        return values if values.dtype.kind == "M" else self.text(name)

    def _unmarked(self, values: pd.Series) -> pd.Series:
        return values.mask(values.isin(self._marked_numbers)) if self._marked_numbers else values

    def _parse(self, name: str, want: Want) -> pd.Series:
        text = self.text(name)
        parsed = numbers.plain(text)
        # 1.234 can mean 1234 only in a file whose separator is not a comma.
        if parsed is not None and (
            parsed.dtype.kind == "i"
            or self.table.delimiter in (None, ",")
            or "." in numbers.proven_marks(text.head(1000))
        ):
            return self._unmarked(parsed)
        counts = text.value_counts(sort=False)
        distinct = pd.Series(counts.index, dtype="str")
        stated = ~distinct.str.lower().isin(NOT_AVAILABLE)
        known = text.mask(text.isin(distinct[~stated]))
        distinct, weights = distinct[stated], counts.to_numpy()[stated]
        if len(distinct) and distinct.str.lower().isin(_TRUTH).all():
            return _truth(known.str.lower().map(_TRUTH))
        numeric = numbers.fits_decimal_mark(distinct, ".") | numbers.fits_decimal_mark(
            distinct, ","
        )
        if want == "category" and not numbers.fits_decimal_mark(distinct, ".").all():
            return text
        if not numeric.all():
            alike = numeric | distinct.str.fullmatch(_AMOUNT)
            if want == "any" and alike.mean() <= 0.5 and 2 * weights[alike].sum() < weights.sum():
                return text
            codes = " If the column holds categories, list it in data.categorical or data.drop."
            raise self._refusal(
                name,
                text.isin(distinct[~numeric]),
                "which is not a number. Correct it, or list it in data.missing if it stands for "
                f"a missing value.{codes if want == 'any' else ''}",
            )
        return self._unmarked(numbers.parse(known, self._mark(name, known, distinct)))

    def _mark(self, name: str, text: pd.Series, distinct: pd.Series) -> Mark:
        """Returns the decimal mark that the column proves, or else the one that its file proves."""
        if marks := numbers.proven_marks(distinct):
            if len(marks) > 1:
                raise self._refusal(
                    name,
                    text.notna() & ~numbers.fits_decimal_mark(text, marks[0]),
                    f'but others there have the decimal mark "{marks[0]}". Use one mark in all.',
                )
            return marks[0]
        delimiter = self.table.delimiter
        doubtful = text.str.contains("," if delimiter in (None, ",") else "[.,]")
        if not doubtful.any():
            return "."
        if delimiter and len(self._file_marks) == 1:
            return next(iter(self._file_marks))
        if delimiter != ";" and not self._file_marks and not text.str.contains(",").any():
            return "."
        raise self._refusal(
            name,
            doubtful,
            "in which the mark could set off decimals or thousands. Write the column without "
            "thousands separators, and decimals with a fourth digit, as in 1.2340.",
        )

    @cached_property
    def _file_marks(self) -> set[Mark]:
        marks: set[Mark] = set()
        for name in self.table.untyped:
            text = self.text(name).head(10_000).dropna()
            if (
                numbers.fits_decimal_mark(text, ".") | numbers.fits_decimal_mark(text, ",")
            ).mean() > 0.5:
                marks.update(numbers.proven_marks(text))
        return marks

    def _booleans(self, name: str) -> pd.Series:
        text = self.text(name).str.lower()
        values = text.map({**_TRUTH, "1": True, "0": False, "1.0": True, "0.0": False})
        wrong = values.isna() & text.notna() & ~text.isin(NOT_AVAILABLE)
        if wrong.any():
            fault = "but the training data has True and False there. Write it as they are."
            raise self._refusal(name, wrong, fault)
        return _truth(values)

    def _times(self, name: str, training: pd.Series) -> pd.Series:
        values = self.table.frame[name]
        if values.dtype.kind != "M":
            values = self.text(name)
        times = pd.to_datetime(values, format="ISO8601", errors="coerce", utc=True)
        if (wrong := times.isna() & values.notna()).any():
            fault = "but the training data has dates there. Write it like 2024-01-31."
            raise self._refusal(name, wrong, fault)
        return times.dt.tz_convert(training.dt.tz).astype(training.dtype)

    def _refuse_codes(self, name: str, values: pd.Series, training: pd.Series) -> None:
        """Raises InputError if `values` are all numbers where the training data has only words."""
        if values.isna().all() or training.isna().all() or numbers.plain(values) is None:
            return
        if not numbers.fits_decimal_mark(as_text(training.drop_duplicates()), ".").any():
            example = training.dropna().iloc[0]
            raise self._refusal(
                name,
                values.notna(),
                f'but the training data has text there, such as "{example}". '
                "Give the categories as the training data does.",
            )

    def _is_nested(self, name: str) -> bool:
        values = self.table.frame[name]
        nested = (dict, list, np.ndarray)
        return values.dtype == object and any(isinstance(v, nested) for v in values.dropna()[:1])

    def _refusal(self, name: str, wrong: pd.Series, fault: str) -> InputError:
        return self.table.refusal(int(wrong.argmax()), name, fault)


def _truth(values: pd.Series) -> pd.Series:
    return values.astype(object if values.isna().any() else bool)
