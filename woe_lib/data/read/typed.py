"""Reads tables whose columns have types of their own: Parquet files, and query results."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from woe_lib.data.read.table import Hints, RowOrigin, Table, check_size, table_of
from woe_lib.data.text import tidy_name
from woe_lib.errors import InputError

UNTYPED = {b"woe": b"untyped"}
"""The metadata of a field whose values had no one type, and are held as text."""

_SECONDS = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
# The years 1 to 9999, in days from 1970.
_FIRST_DAY, _END_DAY = -719_162, 2_932_897


def read_parquet(path: Path, label: str, hints: Hints, cells: int | None) -> Iterator[Table]:
    """Yields the table about `cells` at a time, or whole if that is None."""
    with _parquet(path, label, pre_buffer=False, buffer_size=1 << 16) as file:
        if cells is None:
            check_size(label, file.metadata.num_rows * file.metadata.num_columns)
            yield from_arrow(file.read(), label)
            return
        indexes = (file.schema_arrow.pandas_metadata or {}).get("index_columns", ())
        size, done = max(1, cells // max(1, file.metadata.num_columns)), 0
        for batch in file.iter_batches(size, use_threads=False):
            piece = from_arrow(pa.Table.from_batches([batch]), label)
            positions = np.arange(done, done := done + len(batch))
            # pandas stores an evenly spaced index as its two ends, which fit no part of the file.
            for index in indexes:
                if isinstance(index, dict) and index["name"] not in (None, *piece.columns):
                    piece.frame[index["name"]] = index["start"] + index["step"] * positions
            yield replace(piece, origins=(RowOrigin(label, "row", positions + 1),))


@contextmanager
def _parquet(path: Path, label: str, **options: Any) -> Iterator[Any]:
    import pyarrow.parquet as pq

    try:
        with path.open("rb") as stream:
            # In nanoseconds, Spark's and Hive's 9999-12-31 would wrap around to 1816.
            yield pq.ParquetFile(stream, coerce_int96_timestamp_unit="us", **options)
    except (OSError, pa.ArrowException) as error:
        raise InputError(f"{label} cannot be read as Parquet: {error} Write it again.") from error


def from_arrow(arrow: pa.Table, label: str) -> Table:
    """Returns an Arrow table as a `Table`. A named pandas index becomes a column."""
    for j, field in enumerate(arrow.schema):
        if (text := _endless_dates(arrow.column(j))) is not None:
            arrow = arrow.set_column(j, field.name, text)
    if len(set(arrow.column_names)) < arrow.num_columns:
        frames = [_frame(arrow.select([j])) for j in range(arrow.num_columns)]
    else:
        frames = [_frame(arrow)]
    columns = [(tidy_name(name), values) for frame in frames for name, values in frame.items()]
    table = table_of(label, columns, RowOrigin(label, "row", np.arange(1, arrow.num_rows + 1)))
    untyped = (tidy_name(field.name) for field in arrow.schema if field.metadata == UNTYPED)
    return replace(table, untyped=frozenset(untyped))


def _frame(arrow: pa.Table) -> pd.DataFrame:
    frame: pd.DataFrame = arrow.to_pandas(types_mapper=_keep_decimals)
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    return (frame.reset_index(named) if named else frame).reset_index(drop=True)


def _keep_decimals(kind: pa.DataType) -> pd.ArrowDtype | None:
    return pd.ArrowDtype(kind) if pa.types.is_decimal(kind) else None


def _endless_dates(cells: pa.ChunkedArray) -> pa.ChunkedArray | None:
    """Returns dates as text if some are SQL's `infinity`, which Python lacks, and else None."""
    if pa.types.is_date32(cells.type):
        days = cells.cast(pa.int32())
    elif pa.types.is_timestamp(cells.type):
        days = pc.divide(cells.cast(pa.int64()), 86_400 * _SECONDS[cells.type.unit])
    else:
        return None
    early, late = pc.less(days, _FIRST_DAY), pc.greater_equal(days, _END_DAY)
    if not pc.any(endless := pc.or_(early, late)).as_py():
        return None
    text = pc.if_else(endless, None, cells).cast(pa.string())
    return pc.if_else(early, "-infinity", pc.if_else(late, "infinity", text))
