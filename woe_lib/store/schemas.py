"""The columns of every stored table. A new table or column is NULL in audits that lack it."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from woe_lib.hypotheses.table import EVIDENCE_SCHEMA
from woe_lib.store.damage import DamagedError, of_own_file, unreadable
from woe_lib.store.layout import AuditFolder
from woe_lib.store.manifests import faults
from woe_lib.store.verified import distrust

_TEXT, _WHOLE, _REAL, _FLAG = pa.string(), pa.int64(), pa.float64(), pa.bool_()
_TIME, _NAMES, _REALS = pa.timestamp("us", "UTC"), pa.list_(pa.string()), pa.list_(pa.float64())


def _columns(kind: pa.DataType, names: str) -> list[tuple[str, pa.DataType]]:
    return [(name, kind) for name in names.split()]


_SUMMARY = [
    ("status", _TEXT),
    *_columns(_WHOLE, "row_count supported undecided contradicted degenerate not_applicable"),
    *_columns(_WHOLE, "plus_infinite minus_infinite"),
    *_columns(_REAL, "agreement agreement_low agreement_high short_low short_high"),
]

# One file each in an audit's `results`, with `audit_id` as the first column.
_RESULTS = {
    "audits": [
        ("name", _TEXT),
        *_columns(_TIME, "started_at finished_at"),
        *_columns(_TEXT, "status verdict error model_hash training_hash audit_data_hash"),
        *_columns(_TEXT, "spec_hash versions spec spec_path sources"),
        *_columns(_TEXT, "model training_data audit_data sampling_rule score_name"),
        ("score", _REAL),
        *_columns(_WHOLE, "seed row_count explanations_computed explanations_cached"),
        ("as_of", pa.date32()),
        *_columns(_TEXT, "owner spec_text"),
    ],
    "explainers": [
        *_columns(_TEXT, "explainer method options output engine scale"),
        *_columns(_WHOLE, "runs samples spot_checks"),
        *_columns(_REAL, "spot_difference spot_tolerance"),
        *_columns(_NAMES, "input_columns features"),
        # For drift. By input column: its feature, and the rows off its commonest value.
        ("column_features", _NAMES),
        ("unusual_rows", pa.list_(_WHOLE)),
        ("slopes", _FLAG),
        ("seeds", pa.list_(_WHOLE)),
        ("background_rows", pa.list_(pa.list_(_WHOLE))),
        ("model_hash", _TEXT),
        ("own_model", _FLAG),
    ],
    "parts": _columns(_TEXT, "kind explainer series folder"),
    # Which cells of which tile are a row's runs: see `Cells` in tiles.py.
    "tile_rows": [
        *_columns(_TEXT, "explainer row_id tile"),
        *_columns(_WHOLE, "place first_run stop_run run_offset"),
    ],
    "findings": [
        *_columns(_TEXT, "code status explainer hypothesis message next_step"),
        ("gate", _FLAG),
    ],
    "evidence": [
        *_columns(_TEXT, "explainer hypothesis row_id"),
        *EVIDENCE_SCHEMA,
        ("class_label", _TEXT),
        ("prediction", _REAL),
        ("frequency", _REALS),
    ],
    "verdicts": [
        *_columns(_TEXT, "explainer hypothesis statement"),
        ("match", _TEXT),
        ("gate", _FLAG),
        *_columns(_REAL, "min_agreement tolerance confidence"),
        *_SUMMARY,
    ],
    "segments": [*_columns(_TEXT, "explainer hypothesis segment value"), *_SUMMARY],
    "reasons": [*_columns(_TEXT, "explainer hypothesis feature"), ("frequency", _REAL)],
    "forecast": [
        *_columns(_TEXT, "explainer hypothesis"),
        *_columns(_WHOLE, "samples row_count"),
        *_columns(_REAL, "factor agreement supported_share"),
    ],
    "audited_rows": [
        ("row_id", _TEXT),
        ("segments", pa.map_(_TEXT, _TEXT)),
        *_columns(_REAL, "pca_1 pca_2"),
    ],
    # `value` is NULL where it would only spell `number`, as the view then does.
    "row_values": [*_columns(_TEXT, "row_id feature value"), ("number", _REAL)],
    "shares": [*_columns(_TEXT, "explainer row_id"), *_columns(_REALS, "shares contributions")],
    "dispersion": [*_columns(_TEXT, "explainer feature"), *_columns(_REAL, "share dispersion")],
    "feature_stability": [("explainer", _TEXT), *_columns(_REAL, "variance entropy")],
    "disagreement": [
        *_columns(_TEXT, "explainer other"),
        ("top_k", _WHOLE),
        *_columns(_REAL, "feature_agreement rank_agreement sign_agreement rank_correlation"),
    ],
    "drift": [
        *_columns(_TEXT, "baseline_id explainer feature"),
        *_columns(_REAL, "baseline_share share distance p_value"),
        *_columns(_FLAG, "stuck drifted"),
        ("hypothesis", _TEXT),
        *_columns(_REAL, "baseline_frequency frequency baseline_agreement agreement"),
        *_columns(_REAL, "sets_changed ndcg"),
        ("changed", _NAMES),
        *_columns(_WHOLE, "baseline_row_count row_count"),
        *_columns(_REAL, "baseline_signed_share signed_share model_distance data_distance"),
        ("moved_by", _TEXT),
    ],
    "deletion": [
        *_columns(_TEXT, "explainer hypothesis row_id"),
        *_columns(_REAL, "effect random_effect best_effect"),
        *_columns(_FLAG, "exhaustive matters"),
    ],
    "regions": [
        *_columns(_TEXT, "explainer hypothesis rule"),
        ("row_count", _WHOLE),
        *_columns(_REAL, "short_share short_low short_high rest_share p_value"),
        *_columns(_TEXT, "segment sentence"),
    ],
}
RESULTS = {name: pa.schema([("audit_id", _TEXT), *fields]) for name, fields in _RESULTS.items()}
FORMAT_1_RESULTS = frozenset(
    [
        "audits",
        "explainers",
        "parts",
        "findings",
        "evidence",
        "verdicts",
        "segments",
        "reasons",
        "forecast",
        "audited_rows",
        "shares",
        "dispersion",
        "feature_stability",
        "disagreement",
        "drift",
    ]
)

# Too large to copy into every audit that uses them: they stay in the cache, and `parts` points
# to them. `series` is the same in all the files of one explainer, or of one set of hypotheses.
SHARED = {
    "tiles": pa.schema(
        [
            ("tile", _TEXT),
            *_columns(_WHOLE, "place run seed"),
            ("class_label", _TEXT),
            ("prediction", _REAL),
            *_columns(_FLAG, "deterministic decision_changed"),
            ("attributions", _REALS),
        ]
    ),
    # Format 1 has these in place of tiles.
    "attributions": pa.schema(
        [
            *_columns(_TEXT, "series row_id"),
            *_columns(_WHOLE, "run seed"),
            ("class_label", _TEXT),
            ("prediction", _REAL),
            ("deterministic", _FLAG),
            ("attributions", _REALS),
        ]
    ),
    "selections": pa.schema(
        [
            *_columns(_TEXT, "series explainer hypothesis row_id"),
            ("run", _WHOLE),
            ("features", _NAMES),
            ("matched", _FLAG),
        ]
    ),
}
SCHEMAS = RESULTS | SHARED


def table_of(name: str, columns: Mapping[str, Any], length: int) -> pa.Table:
    """Columns in the schema of `name`. A scalar is repeated. NaN and absent columns are NULL."""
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
    """Write a small table from one mapping per line."""
    lines = list(lines)
    names = {key for line in lines for key in line}
    columns = {key: [line.get(key) for line in lines] for key in names}
    write_tables(path, name, [table_of(name, columns, len(lines))])


def write_tables(path: Path, name: str, tables: Iterable[pa.Table]) -> None:
    """Write tables one after another, holding one at a time."""
    schema = SCHEMAS[name]
    # A dictionary only slows the writing of floats, which seldom repeat.
    repeating = [f.name for f in schema if f.type not in (_REAL, _REALS)]
    encoded = [*repeating, *(f"{name}.list.element" for name in repeating)]
    with (
        path.open("wb") as file,
        pq.ParquetWriter(file, schema, compression="zstd", use_dictionary=encoded) as writer,
    ):
        for table in tables:
            writer.write_table(table)


def read_table(path: Path, columns: list[str] | None = None) -> pa.Table:
    """One file. Of the `columns` asked for, those that it was written without are NULL.

    An audit's own table is first held to its checksum. One in the cache was when it was claimed.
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
    """Each line of a float matrix as a list."""
    return pa.FixedSizeListArray.from_arrays(matrix.ravel(), matrix.shape[1]).cast(_REALS)


def matrix_of(lists: pa.ChunkedArray) -> Any:
    """The reverse of `lists_of`."""
    return lists.combine_chunks().flatten().to_numpy().reshape(len(lists), -1)


def _check_names(name: str, columns: Mapping[str, Any]) -> None:
    if unknown := set(columns) - set(SCHEMAS[name].names):
        raise KeyError(f"{name} has no column {sorted(unknown)}")
