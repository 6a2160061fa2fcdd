"""Finds the segment values that may belong to a single row, and replaces them in the totals."""

from collections.abc import Mapping

import pyarrow as pa
import pyarrow.compute as pc

from woe_lib.store.layout import AuditFolder
from woe_lib.store.quotes import ERASED
from woe_lib.store.schemas import read_table

Label = tuple[str, str]
"""A segment column, and one of its values."""

# Each table of totals that has segment values, and which of its lines show several rows.
_SEVERAL = {
    "segments": pc.field("row_count") > 1,
    "reason_rates": (pc.field("rate") > 0) & (pc.field("rate") < 1),
}
LABELLED = list(_SEVERAL)


def labelled_tables(folder: AuditFolder) -> dict[str, pa.Table]:
    """Returns those of the `LABELLED` tables that an audit has."""
    return {n: read_table(folder.table(n)) for n in LABELLED if folder.table(n).exists()}


def lone_labels(tables: Mapping[str, pa.Table]) -> set[Label]:
    """Returns the values that the figures in the `LABELLED` tables do not show to be shared."""
    every = {label for table in tables.values() for label in _labels(table)}
    shared = {label for n, table in tables.items() for label in _labels(table.filter(_SEVERAL[n]))}
    return {label for label in every - shared if label[1] is not None}


def without_labels(labels: set[Label], table: pa.Table) -> pa.Table:
    """Returns one of the `LABELLED` tables with `ERASED` in place of these values."""
    values = [ERASED if label in labels else label[1] for label in _labels(table)]
    at, column = table.column_names.index("value"), table.field("value")
    return table.set_column(at, column, pa.array(values, column.type))


def without_lone_labels(tables: Mapping[str, pa.Table]) -> dict[str, pa.Table]:
    """Returns the `LABELLED` tables with no lone value, which is a form that no erasure changes."""
    lone = lone_labels(tables)
    return {name: without_labels(lone, table) for name, table in tables.items()}


def _labels(table: pa.Table) -> list[Label]:
    return list(zip(table["segment"].to_pylist(), table["value"].to_pylist(), strict=True))
