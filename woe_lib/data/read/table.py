"""Holds a table as it was read, before its columns are given types."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import pandas as pd

from woe_lib import limits
from woe_lib.arrays import Ints
from woe_lib.data.text import tidy_name
from woe_lib.errors import InputError
from woe_lib.spec.data import DataOptions


@dataclass(frozen=True)
class Hints:
    """Holds what is known of a source's columns before it is read.

    columns: the names to use if it has none.
    names: names that it should hold, which tell the header from other lines of text.
    id: the column that orders a database's rows.
    """

    columns: Sequence[str] | None = None
    names: Sequence[str] = ()
    id: str | None = None

    @classmethod
    def of(cls, options: DataOptions, model_inputs: Sequence[str] | None) -> Self:
        """Returns the hints in a spec's `data`, and in the names of its model's inputs."""
        named = [options.target, options.id, options.score, *options.drop, *options.categorical]
        return cls(options.columns, [*filter(None, named), *(model_inputs or ())], options.id)


@dataclass(frozen=True, eq=False)
class RowOrigin:
    """Says where consecutive rows came from: the file, and each one's line or row number in it."""

    label: str
    unit: str
    numbers: Ints


@dataclass(frozen=True, eq=False)
class Table:
    """Holds a source's cells as they were read, and where each row came from.

    untyped: columns held as text because their format has no types.
    delimiter: a CSV file's separator, which bears on whether 1.234 is a fraction.
    notes: sentences about what was skipped.
    ambiguous: names that several different columns have. The frame holds the first of them.
    sheet_columns: the columns from one CSV file or sheet, which could end in a row of totals.
    """

    label: str
    frame: pd.DataFrame
    origins: tuple[RowOrigin, ...]
    untyped: frozenset[str] = frozenset()
    delimiter: str | None = None
    notes: tuple[str, ...] = ()
    ambiguous: frozenset[str] = frozenset()
    sheet_columns: tuple[str, ...] = ()

    @property
    def columns(self) -> list[str]:
        """The names of the columns, in order."""
        return list(self.frame.columns)

    def place(self, position: int) -> str:
        """Returns where the row at `position` is, for a message, such as `train.csv: line 12`."""
        for origin in self.origins:
            if position < len(origin.numbers):
                return f"{origin.label}: {origin.unit} {origin.numbers[position]}"
            position -= len(origin.numbers)
        raise IndexError(position)

    def check_distinct(self, name: str) -> None:
        """Raises InputError if several different columns have this name."""
        if name in self.ambiguous:
            raise InputError(
                f'{self.label} has several columns named "{name}", and they differ. '
                "Rename all but one."
            )

    def refusal(self, position: int, column: str, fault: str) -> InputError:
        """Returns the error for one cell. `fault` ends the sentence that quotes its value."""
        value = self.frame[column].iloc[position]
        text = "" if pd.isna(value) else tidy_name(value)
        cell = f'has "{text[:60]}"' if text else "is empty"
        return InputError(f'{self.place(position)}, column "{column}" {cell}, {fault}')


def check_size(label: str, cells: int) -> None:
    """Raises InputError if a table of this many cells is over the limit."""
    if cells > limits.TABLE_CELLS:
        raise InputError(
            f"{label} has more than {limits.TABLE_CELLS:,} cells, the limit. "
            "Give a sample of its rows, as a file or a query."
        )


def table_of(label: str, columns: Sequence[tuple[str, pd.Series]], origin: RowOrigin) -> Table:
    """Returns a table with the first column of each name. Joins often repeat an unused column."""
    first: dict[str, pd.Series] = {}
    alike: dict[str, bool] = {}
    for name, values in columns:
        if name in first:
            alike[name] = alike.get(name, True) and values.equals(first[name])
        first.setdefault(name, values)
    notes = tuple(
        f'{label}: of the columns named "{name}", '
        + ("which are the same, one was read." if same else "which differ, none was read.")
        for name, same in alike.items()
    )
    ambiguous = frozenset(name for name, same in alike.items() if not same)
    return Table(
        label, pd.DataFrame(first, copy=False), (origin,), notes=notes, ambiguous=ambiguous
    )


def no_rows(label: str) -> InputError:
    """Returns the error for a source that has no data rows."""
    return InputError(f"{label} has no data rows. Check the export or query that made it.")
