"""Finds a person in the cached copies of the data, and copies those without them."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import feather

from woe_lib.audit.data import Data, WholeTable
from woe_lib.audit.stages.sample import BY_ROW
from woe_lib.checks.catalog import write_checks
from woe_lib.data.text import as_text
from woe_lib.hashing import digest
from woe_lib.store.files import link_or_copy
from woe_lib.store.labels import Label

Places = dict[str, list[int]]
"""A person's positions in a folder of data, by the frame of features that they are positions in."""

_TABLE = WholeTable.PREFIX + "rows"
_IDS = {
    "rows": "ids",
    _TABLE: WholeTable.PREFIX + "ids",
    "training": "training_ids",
    "holdout": "holdout_ids",
}


def places_by_id(data: Data, row_id: str) -> Places:
    """Returns where the frames that have ids hold this one."""
    ids = {rows: _read(data, name) for rows, name in _IDS.items() if data.file(name).exists()}
    equal = {rows: pc.equal(own["row_id"].cast(pa.string()), row_id) for rows, own in ids.items()}
    found = {rows: pc.indices_nonzero(mask).to_pylist() for rows, mask in equal.items()}
    return {rows: at for rows, at in found.items() if at}


def without_ids(data: Data) -> list[str]:
    """Returns the training frames whose rows have no ids."""
    names = ("training", "holdout")
    return [n for n in names if data.file(n).exists() and not data.file(_IDS[n]).exists()]


def places_by_values(data: Data, rows: list[dict[str, Any]]) -> Places:
    """Returns where a training frame with no ids has the only row that is equal to one of `rows`.

    Values that several rows share are not any one person's.
    """
    found: Places = {}
    for name in without_ids(data) if rows else ():
        frame = data.frame(name)
        for row in (row for row in rows if frame.size and row.keys() >= set(frame.columns)):
            same = frame
            for column in frame.columns:
                cells, value = same[column], row[column]
                same = same[cells.isna() if pd.isna(value) else cells.astype(object).isin([value])]
            if len(same) == 1:
                found[name] = sorted({*found.get(name, ()), int(same.index[0])})
    return found


def features_at(data: Data, places: Places) -> Iterator[dict[str, Any]]:
    """Yields the features of each row at these places."""
    for name, at in places.items():
        if (table := _read(data, name)).num_columns:
            yield from table.take(at).to_pandas().astype(object).to_dict("records")


def texts_at(data: Data, places: Places) -> Iterator[str]:
    """Yields each value at these places, in the ways that a message may write it."""
    for name, table, at in _frames(data, places):
        if at and name.endswith(("rows", "cells", "scores", "training", "holdout")):
            for _, cells in table.take(at).to_pandas().items():
                yield from as_text(cells).dropna()
                numbers = cells.dropna() if cells.dtype.kind in "fiu" else ()
                yield from (text for each in numbers for text in (f"{each:.6g}", str(float(each))))


def sole_labels(data: Data, places: Places | None) -> Iterator[tuple[Label, bool]]:
    """Yields each segment value, and whether it is that of one row alone, at `places` if given."""
    for rows, name in {"rows": "segments", _TABLE: WholeTable.PREFIX + "segments"}.items():
        for segment, cells in data.frame(name).items() if data.file(name).exists() else ():
            own = cells if places is None else cells.iloc[places.get(rows, [])]
            theirs = set(own.unique())
            for value, count in cells.value_counts().items():
                yield (str(segment), str(value)), count == 1 and value in theirs


def copy_without(data: Data, places: Places, folder: Path) -> None:
    """Fills `folder` with the data less the rows at these places, and less all quotations."""
    levels = _levels(_read(data, "training"))
    for name, table, at in _frames(data, places):
        if not at:
            link_or_copy(data.file(name), Data(folder).file(name))
            continue
        kept = table.filter(~np.isin(np.arange(len(table)), at))
        with Data(folder).file(name).open("wb") as file:
            feather.write_feather(_without_lost_levels(kept, levels), file, compression="zstd")
    summary = json.loads((data.folder / "about.json").read_bytes())
    rows, training = places.get("rows", []), places.get("training", [])
    for explainer in summary["imported_runs"]:
        with Data(folder).imported_file(explainer).open("wb") as file:
            np.save(file, np.delete(data.imported(explainer), rows, axis=0))
    # The keys of the training data stay, since they name the models that were fitted on it.
    summary |= {
        "findings": None,
        "rows": summary["rows"] - len(rows),
        "rows_key": digest(summary["rows_key"], rows),
        "erased_training": summary.get("erased_training", 0) + len(training),
        "backgrounds": {
            where: [at - sum(gone < at for gone in training) for at in own if at not in training]
            for where, own in summary.get("backgrounds", {}).items()
        },
    }
    (folder / "about.json").write_text(json.dumps(summary))
    write_checks(folder, [])


def _frames(data: Data, places: Places) -> Iterator[tuple[str, pa.Table, list[int]]]:
    """Yields each frame's name and content, and the person's positions in it."""
    tables = {file.stem: _read(data, file.stem) for file in sorted(data.folder.glob("*.arrow"))}
    for name, table in tables.items():
        if name.startswith(WholeTable.PREFIX):
            rows = _TABLE
        else:
            rows = "rows" if name in BY_ROW else "holdout" if "holdout" in name else "training"
        alike = rows in places and len(table) == len(tables.get(_IDS[rows], tables[rows]))
        yield name, table, places[rows] if alike else []


def _levels(table: pa.Table) -> dict[str, list[Any]]:
    """Returns the categories that each categorical column declares."""
    columns = zip(table.column_names, table.columns, strict=True)
    return {
        name: column.combine_chunks().dictionary.to_pylist()
        for name, column in columns
        if pa.types.is_dictionary(column.type)
    }


def _without_lost_levels(table: pa.Table, known: dict[str, list[Any]]) -> pa.Table:
    """Drops the categories that no row has any more, unless the model was trained to know them."""
    for name, levels in _levels(table).items():
        values = table[name].to_pandas()
        kept = {*known.get(name, ()), *values.unique()}
        lost = [level for level in levels if level not in kept]
        column = pa.array(values.cat.remove_categories(lost))
        table = table.set_column(table.column_names.index(name), name, column)
    return table


def _read(data: Data, name: str) -> pa.Table:
    with data.file(name).open("rb") as file:
        return feather.read_table(file, use_threads=False)
