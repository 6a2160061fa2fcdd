"""Describes how audits stored in format 1 differ from today's. They are read in place.

Such an audit has no checksums and fewer tables. It has one model, which its `parts` do not name.
Its attributions are in blocks that each hold all the runs of some rows, and not in tiles.
"""

from pathlib import Path

import numpy as np

from woe_lib.arrays import Floats
from woe_lib.store.schemas import matrix_of, read_table

RESULT_TABLES = (
    "audited_rows",
    "audits",
    "disagreement",
    "dispersion",
    "drift",
    "evidence",
    "explainers",
    "feature_stability",
    "findings",
    "forecast",
    "parts",
    "reasons",
    "segments",
    "shares",
    "verdicts",
)
MODEL_KEY = None


def block_values(folder: Path, runs: int) -> Floats:
    """Returns the attributions in one block, as (row, run, feature)."""
    values = matrix_of(read_table(folder / "attributions.parquet", ["attributions"])[0])
    return np.asarray(values.reshape(-1, runs, values.shape[1]))
