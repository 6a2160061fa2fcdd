"""Concatenates tables that have the same columns."""

import pandas as pd
from pandas.api.types import is_numeric_dtype, union_categoricals

from woe_lib.data.read.table import Table
from woe_lib.data.text import as_text, is_decimal
from woe_lib.errors import InputError, listed
from woe_lib.names import Matcher


def stack(tables: list[Table], label: str) -> Table:
    """Returns the tables' rows as one table. Raises InputError if columns or separators differ."""
    first = tables[0]
    spellings = [_same_columns(first, table) for table in tables]
    columns, untyped = {}, set()
    for name in first.columns:
        owners = [(table, own[name]) for table, own in zip(tables, spellings, strict=True)]
        parts = [table.frame[own] for table, own in owners]
        if any(own in table.untyped for table, own in owners):
            untyped.add(name)
        numeric = all(is_numeric_dtype(part) and not is_decimal(part) for part in parts)
        if numeric or len({part.dtype for part in parts}) == 1:
            columns[name] = pd.concat(parts, ignore_index=True)
        elif _categories_of_one_type(parts):
            columns[name] = pd.Series(union_categoricals(parts, ignore_order=True))
        else:
            columns[name] = pd.concat(map(as_text, parts), ignore_index=True)
            untyped.add(name)
    if len(delimiters := {table.delimiter for table in tables} - {None}) > 1:
        raise InputError(
            f"{label} has files with different separators, so their numbers may be written "
            "differently too. Save them all in one way."
        )
    return Table(
        label,
        pd.DataFrame(columns, copy=False),
        tuple(origin for table in tables for origin in table.origins),
        frozenset(untyped),
        first.delimiter if all(table.delimiter in delimiters for table in tables) else None,
        tuple(note for table in tables for note in table.notes),
        frozenset(
            name
            for table, own in zip(tables, spellings, strict=True)
            for name in own
            if own[name] in table.ambiguous
        ),
    )


def _categories_of_one_type(parts: list[pd.Series]) -> bool:
    if not all(isinstance(part.dtype, pd.CategoricalDtype) for part in parts):
        return False
    return len({part.cat.categories.dtype for part in parts}) == 1


def _same_columns(first: Table, other: Table) -> dict[str, str]:
    """Returns how `other` spells each column of `first`. Raises InputError if they differ."""
    matcher = Matcher(other.columns)
    spelling = {name: own for name in first.columns if (own := matcher.find(name)) is not None}
    odd = (set(first.columns) - set(spelling)) | (set(other.columns) - set(spelling.values()))
    if odd:
        raise InputError(
            f"{other.label} and {first.label} differ in the columns {listed(sorted(odd))}. "
            "Files that are read together need the same columns."
        )
    return spelling
