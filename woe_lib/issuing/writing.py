"""Joins the batches' reasons into the file that the user named."""

import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyarrow.csv import CSVWriter

from woe_lib.audit.data_sources import DataSources
from woe_lib.data.read.sources import reads
from woe_lib.errors import InputError
from woe_lib.spec.file import SpecFile
from woe_lib.store.files import replacing

_SUFFIXES = (".csv", ".parquet", ".pq")
_FORMULA = r"^(?:[\s\pZ]*[-=+@]|[\t\r])"
_NUMBER = r"^-[0-9]+(?:\.[0-9]+)?$"


def check_destination(out: Path, source: SpecFile) -> None:
    """Raises InputError, before any work, if `out` has a bad name or would overwrite the data."""
    if out.suffix.lower() not in _SUFFIXES or out.is_dir():
        raise InputError(f'--out is "{out}". Name a file that ends in .csv or .parquet.')
    if not out.parent.is_dir():
        raise InputError(f'--out is "{out}", but the folder {out.parent} does not exist. Make it.')
    if out.exists() and not os.access(out, os.W_OK):
        raise InputError(f'--out is "{out}", which is read-only. Name another file.')
    for key, named in DataSources.of(source.spec, source.folder).sources.items():
        if reads(named, source.folder, out):
            raise InputError(
                f'--out is "{out}", which is {key}, or would be read as a part of it. Name '
                "another file."
            )


def write_reasons(parts: list[Path], out: Path) -> None:
    """Joins the Parquet `parts` into `out`, atomically, as CSV or Parquet by its suffix."""
    tables: Iterator[pa.Table] = (pq.ParquetFile(part).read() for part in parts)
    kind = CSVWriter if out.suffix.lower() == ".csv" else pq.ParquetWriter
    if kind is CSVWriter:
        tables = map(_without_formulas, tables)
    first = next(tables)
    with replacing(out) as draft, _like(out, draft) as file, kind(file, first.schema) as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table)


def _like(out: Path, draft: Path) -> BinaryIO:
    """Opens `draft`, which from the start nobody can read who cannot read the file it replaces."""
    if out.exists():
        draft.touch(0o600)
        before = out.stat()
        with suppress(OSError, AttributeError):  # Windows has no groups.
            os.chown(draft, -1, before.st_gid)
            os.chown(draft, before.st_uid, -1)
        shutil.copystat(out, draft)
        if draft.stat().st_gid != before.st_gid:
            draft.chmod(before.st_mode & 0o707)
    return draft.open("wb")


def _without_formulas(table: pa.Table) -> pa.Table:
    columns = [_as_text(each) if each.type == pa.string() else each for each in table.columns]
    return pa.table(columns, names=_as_text(pa.array(table.column_names)).to_pylist())


def _as_text(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Puts an apostrophe before what a spreadsheet would run as a formula. Audits ignore it."""
    runs = pc.and_not(*(pc.match_substring_regex(cells, each) for each in (_FORMULA, _NUMBER)))
    return pc.if_else(runs, pc.binary_join_element_wise("'", cells, ""), cells)
