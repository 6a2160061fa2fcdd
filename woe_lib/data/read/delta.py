"""Reads the current version of a Delta table, through deltalake."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from woe_lib.data.read.table import RowOrigin, Table, check_size
from woe_lib.data.read.typed import from_arrow
from woe_lib.errors import InputError
from woe_lib.hashing import file_digest


def versioned(root: Path, label: str) -> str:
    """Returns the table's name with its current version, for messages and the audit's record."""
    with _opened(root, label) as table:
        return _versioned(table, label)


def current_files(root: Path, label: str) -> list[str]:
    """Returns the paths, within the table, of its current data files. It reads only the log."""
    with _opened(root, label) as table:
        return _files(table)


def hash_delta(root: Path, label: str) -> str:
    """Returns a checksum of the table's identity, its current version and that version's files."""
    with _opened(root, label) as table:
        digests = [file_digest(root / name) for name in _files(table)]
        return hashlib.sha256(
            repr((table.metadata().id, table.version(), digests)).encode()
        ).hexdigest()


def read_delta(root: Path, label: str, cells: int | None) -> Iterator[Table]:
    """Yields the table about `cells` at a time, or whole if that is None."""
    with _opened(root, label) as table:
        from deltalake import QueryBuilder

        _files(table)
        label, done = _versioned(table, label), 0
        # With more partitions, the rows come in another order each time.
        engine = QueryBuilder({"datafusion.execution.target_partitions": "1"})
        rows = pa.RecordBatchReader.from_stream(
            engine.register("t", table).execute("select * from t")
        )
        # The engine gives text as views, which few of Arrow's functions take.
        schema = pa.schema(table.schema().to_arrow())
        for batches in _gathered(rows, label, cells):
            piece = from_arrow(pa.Table.from_batches(batches).cast(schema), label)
            numbers = np.arange(done, done := done + len(piece.frame)) + 1
            yield replace(piece, origins=(RowOrigin(label, "row", numbers),))


def _gathered(rows: pa.RecordBatchReader, label: str, cells: int | None) -> Iterator[list[Any]]:
    batches, held = [], 0
    for batch in rows:
        batches.append(batch)
        held += batch.num_rows * batch.num_columns
        if cells is None:
            check_size(label, held)
        elif held >= cells:
            yield batches
            batches, held = [], 0
    if batches:
        yield batches


def _versioned(table: Any, label: str) -> str:
    return f"{label} (Delta version {table.version()})"


def _files(table: Any) -> list[str]:
    names = sorted(map(unquote, pa.table(table.get_add_actions())["path"].to_pylist()))
    for name in names:
        if ":/" in name or name.startswith("/") or ".." in PurePosixPath(name).parts:
            raise ValueError("its files are outside its folder, as a shallow clone's are")
    return names


@contextmanager
def _opened(root: Path, label: str) -> Iterator[Any]:
    try:
        from deltalake import DeltaTable
    except ImportError:
        raise InputError(
            f"{label} is a Delta table, which needs deltalake. Run `pip install deltalake`, or "
            "install woe-audit with its `delta` extra."
        ) from None
    try:
        yield DeltaTable(root)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # Some of deltalake's errors are of no narrower class.
        reason = " ".join(str(error).split())[:300].rstrip(".")
        raise InputError(
            f"{label} cannot be read as a Delta table: {reason}. Check that the folder is whole, "
            "or export the table to Parquet."
        ) from error
