"""Tiles of rows by runs as files, and the runs of some rows as one block."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from woe_lib.arrays import Bools, Floats, Ints
from woe_lib.store.schemas import lists_of, matrix_of, read_table, table_of, write_tables

_FILE = "tiles.parquet"
_BY_ROW = ["class_label", "prediction", "deterministic"]


@dataclass(frozen=True, eq=False)
class Block:
    """values: (row, run, feature), and NaN past a row's own count of `runs`.
    decision_changed: (row, run), or None where it does not apply.
    The others have a line per row.
    """

    values: Floats
    runs: Ints
    class_labels: list[str | None]
    predictions: Floats
    deterministic: Bools
    decision_changed: Bools | None = None


@dataclass(frozen=True, eq=False)
class Cells:
    """What an audit takes from the tile in `folder`. The arrays have a line per row taken.

    rows: positions among the audit's rows, rising.
    places: their positions in the tile.
    first, stop: the audit's runs that they get from it. In the tile these lie `offset` further on.
    """

    folder: Path
    rows: Ints
    places: Ints
    first: Ints
    stop: Ints
    offset: int

    def overlaps(self, part: slice) -> bool:
        return bool(np.ptp(np.searchsorted(self.rows, (part.start, part.stop))))


def write_tile(folder: Path, name: str, block: Block, seeds: list[int] | None) -> None:
    rows, runs, width = block.values.shape
    row, changed = np.repeat(np.arange(rows), runs), block.decision_changed
    columns = {
        "tile": name,
        "place": row,
        "run": np.tile(np.arange(runs), rows),
        "seed": None if seeds is None else np.tile(seeds, rows),
        "class_label": pa.array(block.class_labels, pa.string()).take(row),
        "prediction": block.predictions[row],
        "deterministic": block.deterministic[row],
        "decision_changed": None if changed is None else changed.ravel(),
        "attributions": lists_of(block.values.reshape(-1, width)),
    }
    write_tables(folder / _FILE, "tiles", [table_of("tiles", columns, len(row))])


def read_cells(tiles: Sequence[Cells], part: slice) -> Block:
    """The audit's rows in `part`, from tiles that cover them. One tile is in memory at a time."""
    height, block = part.stop - part.start, None
    taken = [slice(*np.searchsorted(cells.rows, (part.start, part.stop))) for cells in tiles]
    most = max(int(cells.stop[some].max()) for cells, some in zip(tiles, taken, strict=True))
    labels = np.full(height, None, dtype=object)
    for cells, some in zip(tiles, taken, strict=True):
        tile = _read_tile(cells.folder)
        if block is None:
            values = np.full((height, most, tile.values.shape[2]), np.nan)
            changed = None if tile.decision_changed is None else np.zeros((height, most), bool)
            by_row = (np.empty(height), np.empty(height, bool))
            block = Block(values, np.zeros(height, np.int64), [], *by_row, changed)
        rows, places = cells.rows[some] - part.start, cells.places[some]
        spans = np.c_[cells.first[some], cells.stop[some]]
        for first, stop in np.unique(spans, axis=0):
            alike = (spans == (first, stop)).all(axis=1)
            here = (rows[alike], slice(first, stop))
            there = (places[alike], slice(first + cells.offset, stop + cells.offset))
            block.values[here] = tile.values[there]
            if block.decision_changed is not None and tile.decision_changed is not None:
                block.decision_changed[here] = tile.decision_changed[there]
        block.runs[rows] = np.maximum(block.runs[rows], cells.stop[some])
        block.predictions[rows] = tile.predictions[places]
        block.deterministic[rows] = tile.deterministic[places]
        labels[rows] = np.array(tile.class_labels, dtype=object)[places]
    assert block is not None
    block.class_labels.extend(labels)
    return block


def format_1_values(folder: Path, runs: int) -> Floats:
    """(row, run, feature), from a block of format 1, which holds all the runs of its rows."""
    values = matrix_of(read_table(folder / "attributions.parquet", ["attributions"])[0])
    return np.asarray(values.reshape(-1, runs, values.shape[1]))


def _read_tile(folder: Path) -> Block:
    table = read_table(folder / _FILE, ["run", *_BY_ROW, "decision_changed", "attributions"])
    runs, changed = table["run"][-1].as_py() + 1, table["decision_changed"]
    first = table.select(_BY_ROW).take(np.arange(0, len(table), runs))
    return Block(
        values=matrix_of(table["attributions"]).reshape(len(first), runs, -1),
        runs=np.full(len(first), runs),
        class_labels=first["class_label"].to_pylist(),
        predictions=first["prediction"].to_numpy(),
        deterministic=first["deterministic"].to_numpy().astype(bool),
        decision_changed=None if changed.null_count else changed.to_numpy().reshape(-1, runs),
    )
