"""Defines, writes and reads the stored tables. A new column is NULL in audits that lack it."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from woe_lib.analyses import analyses
from woe_lib.column_types import FLAG, NAMES, REAL, REALS, TEXT, TIME, WHOLE, columns_of
from woe_lib.hypotheses.table import EVIDENCE_SCHEMA
from woe_lib.store.damage import DamagedError, of_own_file, unreadable
from woe_lib.store.layout import AuditFolder
from woe_lib.store.manifests import faults
from woe_lib.store.verified import distrust

Line = dict[str, Any]
"""One line of a table or a view, by column."""


_SUMMARY = [
    ("status", TEXT),
    *columns_of(WHOLE, "row_count supported undecided contradicted degenerate not_applicable"),
    *columns_of(WHOLE, "plus_infinite minus_infinite"),
    *columns_of(REAL, "agreement agreement_low agreement_high short_low short_high"),
]

# One file each in an audit's `results`, with `audit_id` as the first column.
_RESULTS = {
    "audits": [
        ("name", TEXT),
        *columns_of(TIME, "started_at finished_at"),
        *columns_of(TEXT, "status verdict error model_hash training_hash audit_data_hash"),
        *columns_of(TEXT, "spec_hash versions spec spec_path sources"),
        *columns_of(TEXT, "model training_data audit_data sampling_rule score_name"),
        ("score", REAL),
        *columns_of(WHOLE, "seed row_count explanations_computed explanations_cached"),
        ("as_of", pa.date32()),
        *columns_of(TEXT, "owner spec_text"),
    ],
    "explainers": [
        *columns_of(TEXT, "explainer method options output engine scale"),
        *columns_of(WHOLE, "runs samples spot_checks"),
        *columns_of(REAL, "spot_difference spot_tolerance"),
        *columns_of(NAMES, "input_columns features"),
        # For drift. By input column: its feature, and the rows off its commonest value.
        ("column_features", NAMES),
        ("unusual_rows", pa.list_(WHOLE)),
        ("slopes", FLAG),
        ("seeds", pa.list_(WHOLE)),
        ("background_rows", pa.list_(pa.list_(WHOLE))),
        ("model_hash", TEXT),
        ("own_model", FLAG),
    ],
    "parts": columns_of(TEXT, "kind explainer series folder"),
    # Which cells of which tile are a row's runs: see `TileSlice` in tiles.py.
    "tile_rows": [
        *columns_of(TEXT, "explainer row_id tile"),
        *columns_of(WHOLE, "place first_run stop_run run_offset"),
    ],
    "findings": [
        *columns_of(TEXT, "code status explainer hypothesis message next_step"),
        ("gate", FLAG),
        *columns_of(WHOLE, "checked people"),
        ("question", TEXT),
    ],
    "answers": [
        *columns_of(TEXT, "question answer"),
        ("people", WHOLE),
        ("code", TEXT),
    ],
    "evidence": [
        *columns_of(TEXT, "explainer hypothesis row_id"),
        *EVIDENCE_SCHEMA,
        ("class_label", TEXT),
        ("prediction", REAL),
        ("frequency", REALS),
        # The model's own output, where `prediction` is a score inside it.
        ("outer_prediction", REAL),
    ],
    "verdicts": [
        *columns_of(TEXT, "explainer hypothesis statement"),
        ("match", TEXT),
        ("gate", FLAG),
        *columns_of(REAL, "min_agreement tolerance confidence"),
        *_SUMMARY,
    ],
    "segments": [*columns_of(TEXT, "explainer hypothesis segment value"), *_SUMMARY],
    "reasons": [*columns_of(TEXT, "explainer hypothesis feature"), ("frequency", REAL)],
    "forecast": [
        *columns_of(TEXT, "explainer hypothesis"),
        *columns_of(WHOLE, "samples row_count"),
        *columns_of(REAL, "factor agreement supported_share"),
    ],
    "audited_rows": [
        ("row_id", TEXT),
        ("segments", pa.map_(TEXT, TEXT)),
        *columns_of(REAL, "pca_1 pca_2"),
    ],
    # `value` is NULL where it would only spell `number`, as the view then does.
    "row_values": [*columns_of(TEXT, "row_id feature value"), ("number", REAL)],
    "shares": [*columns_of(TEXT, "explainer row_id"), *columns_of(REALS, "shares contributions")],
    "dispersion": [*columns_of(TEXT, "explainer feature"), *columns_of(REAL, "share dispersion")],
    "feature_stability": [("explainer", TEXT), *columns_of(REAL, "variance entropy")],
    "disagreement": [
        *columns_of(TEXT, "explainer other"),
        ("top_k", WHOLE),
        *columns_of(REAL, "feature_agreement rank_agreement sign_agreement rank_correlation"),
    ],
    **{name: analysis.columns for name, analysis in analyses().items()},
}
RESULTS = {name: pa.schema([("audit_id", TEXT), *fields]) for name, fields in _RESULTS.items()}

# Too large to copy into every audit that uses them: they stay in the cache, and `parts` points
# to them. `series` is the same in all the files of one explainer, or of one set of hypotheses.
SHARED = {
    "tiles": pa.schema(
        [
            ("tile", TEXT),
            *columns_of(WHOLE, "place run seed"),
            ("class_label", TEXT),
            ("prediction", REAL),
            *columns_of(FLAG, "deterministic decision_changed"),
            ("attributions", REALS),
        ]
    ),
    # Format 1 has these in place of tiles.
    "attributions": pa.schema(
        [
            *columns_of(TEXT, "series row_id"),
            *columns_of(WHOLE, "run seed"),
            ("class_label", TEXT),
            ("prediction", REAL),
            ("deterministic", FLAG),
            ("attributions", REALS),
        ]
    ),
    "selections": pa.schema(
        [
            *columns_of(TEXT, "series explainer hypothesis row_id"),
            ("run", WHOLE),
            ("features", NAMES),
            ("matched", FLAG),
        ]
    ),
}
SCHEMAS = RESULTS | SHARED
PERSONAL = [name for name, schema in RESULTS.items() if "row_id" in schema.names]
"""The results that have lines about people. The others are totals."""
WORDING = ["message", "next_step"]
"""The columns of `findings` that may quote a person."""


def table_in_schema(name: str, columns: Mapping[str, Any], length: int) -> pa.Table:
    """Returns a table in the schema `name`. Scalars repeat. NaN and absent columns are NULL."""
    schema = SCHEMAS[name]
    _check_names(name, columns)
    arrays = []
    for field in schema:
        given = columns.get(field.name)
        if given is None or isinstance(given, str | int):
            arrays.append(pa.repeat(pa.scalar(given, field.type), length))
        else:
            arrays.append(pa.array(given, field.type, from_pandas=True))
    return pa.Table.from_arrays(arrays, schema=schema)


def write_lines(path: Path, name: str, lines: Iterable[Mapping[str, Any]]) -> None:
    """Writes a small table from one mapping per line."""
    lines = list(lines)
    names = {key for line in lines for key in line}
    columns = {key: [line.get(key) for line in lines] for key in names}
    write_tables(path, name, [table_in_schema(name, columns, len(lines))])


def write_tables(path: Path, name: str, tables: Iterable[pa.Table]) -> None:
    """Writes tables one after another into one Parquet file, holding one in memory at a time."""
    write_parquet(path, SCHEMAS[name], tables)


def write_parquet(path: Path, schema: pa.Schema, tables: Iterable[pa.Table]) -> None:
    """Writes tables of any schema, such as that of an earlier release, into one Parquet file."""
    # A dictionary only slows the writing of floats, which seldom repeat.
    repeating = [f.name for f in schema if f.type not in (REAL, REALS)]
    encoded = [*repeating, *(f"{name}.list.element" for name in repeating)]
    with (
        path.open("wb") as file,
        pq.ParquetWriter(file, schema, compression="zstd", use_dictionary=encoded) as writer,
    ):
        for table in tables:
            writer.write_table(table)


def read_table(path: Path, columns: list[str] | None = None) -> pa.Table:
    """Returns the table in one Parquet file. Requested `columns` that it lacks are NULL.

    An audit's own table is first checked against its checksum, and raises DamagedError if it fails.
    A table in the cache was checked when it was claimed.
    """
    audit = AuditFolder(path.parent.parent)
    if path.parent != audit.results:
        return _read(path, columns)
    fault = (
        next(faults(path.parent, audit.audit_id, [path.name]), None) if audit.format > 1 else None
    )
    try:
        if fault is None:
            return _read(path, columns)
    except (pa.ArrowException, OSError) as error:
        fault = unreadable(path, error)
    distrust(audit.path.parent.parent)
    raise DamagedError(of_own_file(audit.audit_id, fault).message)


def _read(path: Path, columns: list[str] | None) -> pa.Table:
    with path.open("rb") as file:
        table = pq.ParquetFile(file).read(columns, use_threads=False)
    if not (absent := [name for name in columns or () if name not in table.column_names]):
        return table
    schema = SCHEMAS["audits" if path.stem == "attempt" else path.stem]
    for field in map(schema.field, absent):
        table = table.append_column(field, pa.nulls(len(table), field.type))
    return table.select(columns)


def lists_of(matrix: Any) -> pa.Array:
    """Returns an Arrow array with each line of a float matrix as a list."""
    return pa.FixedSizeListArray.from_arrays(matrix.ravel(), matrix.shape[1]).cast(REALS)


def matrix_of(lists: pa.ChunkedArray) -> Any:
    """Returns an Arrow column of equally long lists as a matrix. It reverses `lists_of`."""
    return lists.combine_chunks().flatten().to_numpy().reshape(len(lists), -1)


def _check_names(name: str, columns: Mapping[str, Any]) -> None:
    if unknown := set(columns) - set(SCHEMAS[name].names):
        raise KeyError(f"{name} has no column {sorted(unknown)}")


def lines_of(files: list[Path], columns: list[str], **wanted: str) -> pa.Table:
    """Returns some columns of the lines in `files` that have the `wanted` values."""
    chosen = pc.scalar(True)
    for column, value in wanted.items():
        chosen &= pc.field(column) == value
    read = list(dict.fromkeys([*wanted, *columns]))
    parts = (read_table(file, read).filter(chosen).select(columns) for file in files)
    return pa.concat_tables(parts)
