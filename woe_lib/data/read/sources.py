"""A source of data, which is a file, a folder, a glob or a query, as one table."""

import glob
import hashlib
import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import pandas as pd
from pandas.api.types import is_numeric_dtype, union_categoricals

from woe_lib.data.digest import digest
from woe_lib.data.read.delimited import read_delimited
from woe_lib.data.read.json_lines import read_json_lines
from woe_lib.data.read.table import Hints, Table, check_size, no_rows
from woe_lib.data.read.typed import QUERY_LABEL, read_parquet, read_query
from woe_lib.data.read.workbook import read_workbook
from woe_lib.data.text import as_text, is_decimal
from woe_lib.errors import InputError, listed, suggest
from woe_lib.names import Matcher
from woe_lib.spec.data import Query

_READERS: dict[str, Callable[[Path, str, Hints], Table]] = {
    **dict.fromkeys([".csv", ".tsv", ".tab", ".txt", ".data"], read_delimited),
    **dict.fromkeys([".jsonl", ".ndjson"], read_json_lines),
    **dict.fromkeys([".parquet", ".pq"], read_parquet),
    **dict.fromkeys([".xlsx", ".xlsm"], read_workbook),
}
_NOT_DATA = (".", "_", "~$")  # Hidden files, Spark's _SUCCESS and Excel's locks.


def is_local(source: str | Query) -> bool:
    """Whether the source is files on this machine, which are cheap to look at twice."""
    return isinstance(source, str) and "://" not in source


def describe(source: str | Query, folder: Path) -> str:
    """A short label, such as `train.csv` or `scored/*.parquet`."""
    if isinstance(source, Query):
        return QUERY_LABEL
    path = _path(source, folder)
    return path.name if os.path.isfile(path) else source  # noqa: PTH113 (it never raises)


def fingerprint(
    source: str | Query, folder: Path, copies: Path | None = None, id_column: str | None = None
) -> str:
    """A hash that changes whenever the source does, found without parsing any file."""
    if isinstance(source, Query):
        frame = read_query(source.query, folder).frame
        return hashlib.sha256(f"{list(frame.dtypes)}{digest(frame)}".encode()).hexdigest()
    whole = hashlib.sha256()
    for path in _files(source, folder):
        whole.update(repr((_format(path), _partitions(path, _path(source, folder)))).encode())
        try:
            with path.open("rb") as file:
                whole.update(hashlib.file_digest(file, "sha256").digest())
        except OSError as error:
            raise InputError(f"{path.name} cannot be read: {error}. Check the file.") from error
    return whole.hexdigest()


def read_source(
    source: str | Query, folder: Path, hints: Hints, copies: Path | None = None
) -> Table:
    """All of the source's rows, file after file in sorted order. There is at least one."""
    label = describe(source, folder)
    if isinstance(source, Query):
        tables = [read_query(source.query, folder)]
    else:
        root, tables, cells = _path(source, folder), [], 0
        for path in _files(source, folder):
            name = label if path == root else os.path.relpath(path, folder)
            table = _READERS[_format(path)](path, name, hints)
            tables.append(_with_partitions(table, _partitions(path, root)))
            cells += table.frame.size
            check_size(label, cells)
    tables = [table for table in tables if not table.frame.empty]
    if not tables:
        raise no_rows(label)
    return tables[0] if len(tables) == 1 else _stack(tables, label)


def _path(source: str, folder: Path) -> Path:
    return folder / os.path.expanduser(source)  # noqa: PTH111 (it never raises)


def _format(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _files(source: str, folder: Path) -> list[Path]:
    if "://" in source or not source.strip() or "\0" in source:
        raise InputError(f'"{source}" is not a local path. Name a file, folder or glob.')
    root = _path(source, folder)
    try:
        if root.is_file():
            files = [root]
        elif root.is_dir():
            files = [
                path
                for path in root.rglob("*")
                if _format(path) in _READERS.keys() - {".txt"}
                and not any(part.startswith(_NOT_DATA) for part in path.relative_to(root).parts)
            ]
        else:
            # Unlike Path.glob, this takes absolute patterns. Neither reads `folder` as a pattern.
            pattern = os.path.expanduser(source)  # noqa: PTH111
            matches = glob.glob(pattern, root_dir=folder, recursive=True)  # noqa: PTH207
            files = [folder / name for name in matches if not Path(name).name.startswith(_NOT_DATA)]
        files = sorted(path for path in files if path.is_file())
        if not files:
            raise _not_found(source, root)
    except OSError as error:
        raise InputError(f"{source} cannot be read: {error.strerror}. Check the path.") from error
    for path in files:
        if _format(path) not in _READERS:
            raise InputError(
                f"{path.name} is not in a known format. Its name must end in .csv, .tsv, "
                ".jsonl (each may add .gz), .parquet or .xlsx."
            )
    return files


def _not_found(source: str, root: Path) -> InputError:
    if root.is_dir() or "*" in source:
        return InputError(f"{source} holds no data file (looked for {root}). Check the path.")
    near = sorted(path.name for path in root.parent.glob("*") if _format(path) in _READERS)
    fix = suggest(root.name, near) if near else "Paths are relative to the spec."
    return InputError(f"{source} does not exist (looked in {root.parent}). {fix}")


def _partitions(path: Path, root: Path) -> dict[str, str]:
    """The columns that a partitioned data set keeps in `name=value` folders below `root`."""
    if root not in path.parents:
        return {}
    pairs = (part.split("=", 1) for part in path.parent.relative_to(root).parts if "=" in part)
    return {
        unquote(name): unquote(value).replace("__HIVE_DEFAULT_PARTITION__", "")
        for name, value in pairs
    }


def _with_partitions(table: Table, partitions: dict[str, str]) -> Table:
    added = {name: value for name, value in partitions.items() if name not in table.frame}
    frame = table.frame.copy(deep=False)
    for name, value in added.items():
        frame[name] = value
    return replace(table, frame=frame, untyped=table.untyped.union(added))


def _stack(tables: list[Table], label: str) -> Table:
    first = tables[0]
    spellings = [_same_columns(first, table) for table in tables]
    columns, untyped = {}, set()
    for name in first.columns:
        owners = [(table, own[name]) for table, own in zip(tables, spellings, strict=True)]
        parts = [table.frame[own] for table, own in owners]
        if any(own in table.untyped for table, own in owners):
            untyped.add(name)
        numeric = all(is_numeric_dtype(part) and not is_decimal(part) for part in parts)
        if numeric or len({part.dtype for part in parts}) == 1:
            columns[name] = pd.concat(parts, ignore_index=True)
        elif _categories_of_one_type(parts):
            columns[name] = pd.Series(union_categoricals(parts, ignore_order=True))
        else:
            columns[name] = pd.concat(map(as_text, parts), ignore_index=True)
            untyped.add(name)
    if len(delimiters := {table.delimiter for table in tables} - {None}) > 1:
        raise InputError(
            f"{label} has files with different separators, so their numbers may be written "
            "differently too. Save them all in one way."
        )
    return Table(
        label,
        pd.DataFrame(columns, copy=False),
        tuple(origin for table in tables for origin in table.origins),
        frozenset(untyped),
        first.delimiter if all(table.delimiter in delimiters for table in tables) else None,
        tuple(note for table in tables for note in table.notes),
    )


def _categories_of_one_type(parts: list[pd.Series]) -> bool:
    if not all(isinstance(part.dtype, pd.CategoricalDtype) for part in parts):
        return False
    return len({part.cat.categories.dtype for part in parts}) == 1


def _same_columns(first: Table, other: Table) -> dict[str, str]:
    """How `other` spells each column of `first`."""
    matcher = Matcher(other.columns)
    spelling = {name: own for name in first.columns if (own := matcher.find(name)) is not None}
    odd = (set(first.columns) - set(spelling)) | (set(other.columns) - set(spelling.values()))
    if odd:
        raise InputError(
            f"{other.label} and {first.label} differ in the columns {listed(sorted(odd))}. "
            "Files that are read together need the same columns."
        )
    return spelling
