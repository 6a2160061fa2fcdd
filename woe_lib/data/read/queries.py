"""Runs a DuckDB or database query once, and keeps its rows as an Arrow file."""

import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from woe_lib import limits
from woe_lib.data.read.table import RowOrigin, Table, check_size
from woe_lib.data.read.typed import from_arrow
from woe_lib.errors import InputError
from woe_lib.names import Matcher
from woe_lib.spec.data import Database, Query


def query_label(source: Query | Database) -> str:
    """Returns the query's name for messages."""
    return f"the query on {source.database_env}" if isinstance(source, Database) else "the query"


def copy_rows(source: Query | Database, folder: Path, copy: Path) -> None:
    """Runs the query, and writes its rows to the Arrow file `copy`."""
    label = query_label(source)
    if isinstance(source, Database):
        from woe_lib.data.read.database import select

        rows = select(source, label)
    else:
        rows = _run_duckdb(source.query, folder, label)
    check_size(label, rows.num_rows * rows.num_columns)
    with copy.open("wb") as file, pa.ipc.new_stream(file, rows.schema) as writer:
        writer.write_table(rows)


def read_rows(source: Query | Database, copy: Path, id_column: str | None) -> Table:
    """Returns the rows in `copy`. A database's come in any order, so are sorted by id if any."""
    rows, label = pa.ipc.open_stream(copy.read_bytes()).read_all(), query_label(source)
    if isinstance(source, Query) or id_column is None:
        return from_arrow(rows, label)
    names = rows.column_names
    ids = [names.index(name) for name in Matcher(dict.fromkeys(names)).present([id_column])]
    keys = [(str(j), "ascending") for j in dict.fromkeys([*ids, *range(len(names))])]
    order = pc.sort_indices(rows.rename_columns([*map(str, range(len(names)))]), keys)
    origin = RowOrigin(label, "row", order.to_numpy().astype(int) + 1)
    return replace(from_arrow(rows.take(order), label), origins=(origin,))


def _run_duckdb(query: str, folder: Path, label: str) -> pa.Table:
    """Runs the query in a process of its own, as DuckDB finds files from the working directory."""
    done = subprocess.run(
        [sys.executable, "-P", str(Path(__file__).with_name("run_query.py"))],
        input=json.dumps([query, limits.TABLE_CELLS]).encode(),
        cwd=folder,
        capture_output=True,
        check=False,
    )
    if done.returncode:
        reason = " ".join(done.stderr.decode(errors="replace").split("\n\n")[0].split())
        raise InputError(f"{label} cannot be run: {reason}")
    return pa.ipc.open_stream(done.stdout).read_all()
