"""Writes tiles of rows by runs as files, and reads the runs of some rows back as one block."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from woe_lib.arrays import Ints
from woe_lib.run_array import RunArray
from woe_lib.store.schemas import lists_of, matrix_of, read_table, table_in_schema, write_tables

# The most attributions in one tile, which bounds a worker's memory.
TILE_VALUES = 2_000_000
_FILE = "tiles.parquet"
_BY_ROW = ["class_label", "prediction", "deterministic"]


@dataclass(frozen=True, eq=False)
class TileSlice:
    """The part of the tile in `folder` that an audit uses. Arrays have one item per row used.

    rows: the rows' positions in the audit, ascending.
    places: their positions in the tile.
    first, stop: the range of runs that each row gets. Run n is at n + `offset` in the tile.
    """

    folder: Path
    rows: Ints
    places: Ints
    first: Ints
    stop: Ints
    offset: int

    def overlaps(self, part: slice) -> bool:
        """Returns whether any of its rows is in `part`."""
        return bool(np.ptp(np.searchsorted(self.rows, (part.start, part.stop))))


def write_tile(folder: Path, name: str, block: RunArray, seeds: list[int] | None) -> None:
    """Writes a block of runs into `folder` as the tile `name`, with a line per row and run."""
    rows, runs, width = block.values.shape
    row, changed = np.repeat(np.arange(rows), runs), block.decision_changed
    labels = [None if label is None else str(label) for label in block.class_labels]
    columns = {
        "tile": name,
        "place": row,
        "run": np.tile(np.arange(runs), rows),
        "seed": None if seeds is None else np.tile(seeds, rows),
        "class_label": pa.array(labels, pa.string()).take(row),
        "prediction": block.predictions[row],
        "deterministic": block.deterministic[row],
        "decision_changed": None if changed is None else changed.ravel(),
        "attributions": lists_of(block.values.reshape(-1, width)),
    }
    write_tables(folder / _FILE, "tiles", [table_in_schema("tiles", columns, len(row))])


def read_cells(tiles: Sequence[TileSlice], part: slice) -> RunArray:
    """Returns the runs of the rows in `part`, from tiles that cover them, read one at a time."""
    height, block = part.stop - part.start, None
    taken = [slice(*np.searchsorted(cells.rows, (part.start, part.stop))) for cells in tiles]
    most = max(int(cells.stop[some].max()) for cells, some in zip(tiles, taken, strict=True))
    labels, counts = np.full(height, None, dtype=object), np.zeros(height, np.int64)
    for cells, some in zip(tiles, taken, strict=True):
        tile = _read_tile(cells.folder)
        if block is None:
            values = np.full((height, most, tile.values.shape[2]), np.nan)
            changed = None if tile.decision_changed is None else np.zeros((height, most), bool)
            block = RunArray(
                values=values,
                predictions=np.empty(height),
                deterministic=np.empty(height, bool),
                counts=counts,
                decision_changed=changed,
            )
        rows, places = cells.rows[some] - part.start, cells.places[some]
        spans = np.c_[cells.first[some], cells.stop[some]]
        for first, stop in np.unique(spans, axis=0):
            alike = (spans == (first, stop)).all(axis=1)
            here = (rows[alike], slice(first, stop))
            there = (places[alike], slice(first + cells.offset, stop + cells.offset))
            block.values[here] = tile.values[there]
            if block.decision_changed is not None and tile.decision_changed is not None:
                block.decision_changed[here] = tile.decision_changed[there]
        counts[rows] = np.maximum(counts[rows], cells.stop[some])
        block.predictions[rows] = tile.predictions[places]
        block.deterministic[rows] = tile.deterministic[places]
        labels[rows] = np.array(tile.class_labels, dtype=object)[places]
    assert block is not None
    return replace(block, class_labels=labels.tolist())


def _read_tile(folder: Path) -> RunArray:
    table = read_table(folder / _FILE, ["run", *_BY_ROW, "decision_changed", "attributions"])
    runs, changed = table["run"][-1].as_py() + 1, table["decision_changed"]
    first = table.select(_BY_ROW).take(np.arange(0, len(table), runs))
    return RunArray(
        values=matrix_of(table["attributions"]).reshape(len(first), runs, -1),
        class_labels=first["class_label"].to_pylist(),
        predictions=first["prediction"].to_numpy(),
        deterministic=first["deterministic"].to_numpy().astype(bool),
        decision_changed=None if changed.null_count else changed.to_numpy().reshape(-1, runs),
    )
