"""What the stages between the totals and the report have in common."""

from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from woe_lib.audit.stages.extract import Extracted
from woe_lib.checks.finding import Finding
from woe_lib.store.schemas import read_table

TABLES = ("regions", "deletion", "drift")


class Scrutiny(NamedTuple):
    """What one such stage adds to an audit: the lines of a table, and findings."""

    table: str
    lines: list[dict[str, Any]]
    findings: list[Finding]


def files_of(extracted: list[Extracted], table: str) -> list[Path]:
    return [each.folder / f"{table}.parquet" for each in extracted]


def lines_of(files: list[Path], columns: list[str], **wanted: str) -> pa.Table:
    """The lines of `files` that have the `wanted` values."""
    chosen = pc.scalar(True)
    for column, value in wanted.items():
        chosen &= pc.field(column) == value
    read = list(dict.fromkeys([*wanted, *columns]))
    parts = (read_table(file, read).filter(chosen).select(columns) for file in files)
    return pa.concat_tables(parts)
