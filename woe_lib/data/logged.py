"""Reads attributions that were logged elsewhere, with one line for each row and run."""

from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd

from woe_lib import limits
from woe_lib.arrays import Floats
from woe_lib.data.columns.cells import ColumnReader
from woe_lib.data.columns.features import locate
from woe_lib.data.columns.kinds import is_unnamed
from woe_lib.data.read.sources import read_source
from woe_lib.data.read.table import Hints, Table
from woe_lib.errors import InputError

_KEYS = ("row_id", "run")


def read_logged(path: Path, missing: Collection[str] = ()) -> tuple[list[str], list[str], Floats]:
    """Returns a file's row ids, its features and its (row, run, feature) attributions.

    Rows come in the order in which they first appear, and each row's runs in ascending order.
    """
    table = read_source(path.name, path.parent, Hints(names=_KEYS))
    id_column, run_column = locate(table, _KEYS, "logged runs need").values()
    features = [n for n in table.columns if n not in (id_column, run_column) and not is_unnamed(n)]
    if not 0 < len(features) <= limits.FEATURES:
        raise InputError(
            f"{table.label} has {len(features):,} columns besides row_id and run. "
            f"Give one for each feature, at most {limits.FEATURES:,}."
        )
    cells = ColumnReader(table, missing)
    ids = _complete(table, id_column, cells.text(id_column))
    runs = _complete(table, run_column, cells.read(run_column, "number")).to_numpy(np.float64)
    if (fractional := runs % 1 != 0).any():
        fault = "which is not a whole number. Number the runs 0, 1, 2 and so on."
        raise table.refusal(int(fractional.argmax()), run_column, fault)
    codes, row_ids = pd.factorize(ids)
    if (repeated := pd.DataFrame({"row": codes, "run": runs}).duplicated()).any():
        again = int(repeated.argmax())
        fault = f'a run that row_id "{ids.iloc[again]}" already has. Keep one line for each run.'
        raise table.refusal(again, run_column, fault)
    _check_counts(table, codes, row_ids)
    columns = [_complete(table, name, cells.read(name, "number")) for name in features]
    values = np.column_stack([column.to_numpy(np.float64) for column in columns])
    ordered = values[np.lexsort((runs, codes))]
    return row_ids.tolist(), features, ordered.reshape(len(row_ids), -1, len(features))


def _complete(table: Table, name: str, values: pd.Series) -> pd.Series:
    if values.isna().any():
        raise table.refusal(
            int(values.isna().argmax()),
            name,
            "but logged runs can have no gaps. Fill it in: 0 is a feature with no weight.",
        )
    return values


def _check_counts(table: Table, codes: np.ndarray, row_ids: pd.Index) -> None:
    counts = np.bincount(codes)
    usual = int(pd.Series(counts).mode().max())
    if (odd := counts != usual).any():
        row = int(odd.argmax())
        raise InputError(
            f"{table.place(int((codes == row).argmax()))}: the number of runs for row_id "
            f'"{row_ids[row]}" is {counts[row]:,}, but others have {usual:,}. '
            "Give every row the same number of runs."
        )
    if usual > limits.RUNS:
        raise InputError(
            f"{table.label} has {usual:,} runs for each row, and the limit is {limits.RUNS:,}. "
            "Keep fewer."
        )
