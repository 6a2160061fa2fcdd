"""Sources whose columns have types of their own: Parquet files and DuckDB queries."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from woe_lib import limits
from woe_lib.data.read.table import Hints, Origin, Table, check_distinct, check_size
from woe_lib.data.text import tidy_name
from woe_lib.errors import InputError

QUERY_LABEL = "the query"


def read_parquet(path: Path, label: str, hints: Hints) -> Table:
    import pyarrow.parquet as pq

    try:
        with path.open("rb") as stream:
            file = pq.ParquetFile(stream)
            check_size(label, file.metadata.num_rows * file.metadata.num_columns)
            return _table(file.read(), label)
    except (OSError, pa.ArrowException) as error:
        raise InputError(f"{label} cannot be read as Parquet: {error} Write it again.") from error


def read_query(query: str, folder: Path) -> Table:
    """DuckDB finds files from the working directory, so the query gets a process of its own."""
    done = subprocess.run(
        [sys.executable, "-P", str(Path(__file__).with_name("run_query.py"))],
        input=json.dumps([query, limits.TABLE_CELLS]).encode(),
        cwd=folder,
        capture_output=True,
        check=False,
    )
    if done.returncode:
        reason = " ".join(done.stderr.decode(errors="replace").split("\n\n")[0].split())
        raise InputError(f"{QUERY_LABEL} cannot be run: {reason}")
    result = pa.ipc.open_stream(done.stdout).read_all()
    check_size(QUERY_LABEL, result.num_rows * result.num_columns)
    return _table(result, QUERY_LABEL)


def _table(arrow: pa.Table, label: str) -> Table:
    check_distinct(label, [tidy_name(name) for name in arrow.column_names])
    frame = arrow.to_pandas(types_mapper=_keep_decimals)
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = (frame.reset_index(named) if named else frame).reset_index(drop=True)
    frame.columns = [tidy_name(name) for name in frame.columns]
    return Table(label, frame, (Origin(label, "row", np.arange(1, len(frame) + 1)),))


def _keep_decimals(kind: pa.DataType) -> pd.ArrowDtype | None:
    return pd.ArrowDtype(kind) if pa.types.is_decimal(kind) else None
