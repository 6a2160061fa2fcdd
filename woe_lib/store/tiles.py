"""A block of rows with all its runs, as an attributions file."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from woe_lib.arrays import Bools, Floats
from woe_lib.store.schemas import lists_of, matrix_of, read_table, table_of, write_tables

_FILE = "attributions.parquet"


@dataclass(frozen=True, eq=False)
class Block:
    """`values` is (row, run, feature). The others have a line per row."""

    values: Floats
    row_ids: list[str]
    class_labels: list[str | None]
    predictions: Floats
    deterministic: Bools


def write_block(folder: Path, block: Block, series: str, seeds: list[int] | None) -> None:
    rows, runs, width = block.values.shape
    row = np.repeat(np.arange(rows), runs)
    columns = {
        "series": series,
        "row_id": pa.array(block.row_ids, pa.string()).take(row),
        "run": np.tile(np.arange(runs), rows),
        "seed": None if seeds is None else np.tile(seeds, rows),
        "class_label": pa.array(block.class_labels, pa.string()).take(row),
        "prediction": block.predictions[row],
        "deterministic": block.deterministic[row],
        "attributions": lists_of(block.values.reshape(-1, width)),
    }
    write_tables(folder / _FILE, "attributions", [table_of("attributions", columns, len(row))])


def read_blocks(
    folders: Sequence[Path], runs: int, skip: int = 0, rows: int | None = None
) -> Block:
    """Consecutive blocks as one, less the first `skip` rows and cut to `rows`."""
    columns = ["row_id", "class_label", "prediction", "deterministic", "attributions"]
    table = pa.concat_tables(read_table(folder / _FILE, columns) for folder in folders)
    table = table.slice(skip * runs, None if rows is None else rows * runs)
    first = table.drop_columns("attributions").take(np.arange(0, len(table), runs))
    return Block(
        values=matrix_of(table["attributions"]).reshape(len(first), runs, -1),
        row_ids=first["row_id"].to_pylist(),
        class_labels=first["class_label"].to_pylist(),
        predictions=first["prediction"].to_numpy(),
        deterministic=first["deterministic"].to_numpy().astype(bool),
    )
