"""Defines the evidence table's schema, and turns arrays into its columns."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from woe_lib.arrays import Bools, Ints
from woe_lib.stats.rivals import Rivals, Swaps
from woe_lib.stats.types import Sets

FEATURE_SET = pa.list_(pa.string())
RIVAL = pa.struct([("features", FEATURE_SET), ("runs", pa.int64())])
SWAP = pa.struct([("dropped", pa.string()), ("added", pa.string()), ("runs", pa.int64())])

EVIDENCE_SCHEMA = pa.schema(
    [
        ("reference", FEATURE_SET),
        ("runs", pa.int64()),
        ("matches", pa.int64()),
        ("agreement", pa.float64()),
        ("agreement_low", pa.float64()),
        ("agreement_high", pa.float64()),
        ("overlap", pa.float64()),
        ("prior", pa.float64()),
        ("woe", pa.float64()),
        ("woe_low", pa.float64()),
        ("woe_high", pa.float64()),
        ("woe_against", pa.float64()),
        ("woe_against_low", pa.float64()),
        ("woe_against_high", pa.float64()),
        ("deterministic", pa.bool_()),
        ("verdict", pa.string()),
        ("paper_bound", pa.float64()),
        ("cause", pa.string()),
        ("samples_needed", pa.int64()),
        ("tied_features", FEATURE_SET),
        ("mean_set", FEATURE_SET),
        ("mean_size", pa.float64()),
        ("nogueira", pa.float64()),
        ("agreement_fixed_background", pa.float64()),
        ("background_share", pa.float64()),
        ("sampling_share", pa.float64()),
        ("rivals", pa.list_(RIVAL)),
        ("swaps", pa.list_(SWAP)),
        ("ranked", FEATURE_SET),
        ("margin", pa.float64()),
        ("sensitivity", pa.float64()),
        ("decision_changed", pa.float64()),
        ("coverage", pa.float64()),
        ("stopped_early", pa.bool_()),
    ]
)


def evidence_table(columns: dict[str, object], rows: int) -> pa.Table:
    """Returns `columns` as an evidence table. NaN becomes NULL, as does a column not given."""
    arrays = [
        pa.array(columns[field.name], field.type, from_pandas=True)
        if field.name in columns
        else pa.nulls(rows, field.type)
        for field in EVIDENCE_SCHEMA
    ]
    return pa.Table.from_arrays(arrays, schema=EVIDENCE_SCHEMA)


def labels(positions: Ints, names: Sequence[str]) -> pa.Array:
    """Returns the name at each position, and NULL for a negative one."""
    return pa.array(names, pa.string()).take(pa.array(positions, mask=positions < 0))


def feature_sets(sets: Sets, features: Sequence[str], known: Bools | None = None) -> pa.Array:
    """Returns each line of `sets` (line, feature) as a list of names, or NULL where not `known`.

    A mask is listed in column order, and ranks in theirs.
    """
    lines, positions = np.nonzero(sets if known is None else sets * known[:, None])
    if sets.dtype != bool:
        positions = positions[np.lexsort((sets[lines, positions], lines))]
    return _lists(lines, labels(positions, features), len(sets), known)


def rival_lists(rivals: Rivals, features: Sequence[str], rows: int) -> pa.Array:
    """Returns the `rivals` column, which lists each row's rival sets and their counts of runs."""
    fields = [feature_sets(rivals.sets, features), pa.array(rivals.runs)]
    return _lists(rivals.rows, pa.StructArray.from_arrays(fields, fields=list(RIVAL)), rows)


def swap_lists(swaps: Swaps, features: Sequence[str], rows: int) -> pa.Array:
    """Returns the `swaps` column, which lists each row's swapped pairs and their counts of runs."""
    fields = [labels(swaps.dropped, features), labels(swaps.added, features), pa.array(swaps.runs)]
    return _lists(swaps.rows, pa.StructArray.from_arrays(fields, fields=list(SWAP)), rows)


def _lists(owners: Ints, items: pa.Array, lines: int, known: Bools | None = None) -> pa.Array:
    """Gather `items` into one list per line. `owners` is each item's line, and is sorted."""
    offsets = pa.array(np.searchsorted(owners, np.arange(lines + 1)), pa.int32())
    return pa.ListArray.from_arrays(
        offsets, items, mask=None if known is None else pa.array(~known)
    )
