"""Finds and reads the data files that a path, a folder or a glob stands for."""

import glob
import hashlib
import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path, PurePath
from urllib.parse import unquote

import pyarrow as pa

from woe_lib.data.read.delimited import read_delimited
from woe_lib.data.read.json_lines import read_json_lines
from woe_lib.data.read.table import Hints, Table
from woe_lib.data.read.typed import read_parquet
from woe_lib.data.read.workbook import read_workbook
from woe_lib.errors import InputError, suggest

_READERS: dict[str, Callable[[Path, str, Hints, int | None], Iterator[Table]]] = {
    **dict.fromkeys([".csv", ".tsv", ".tab", ".txt", ".data"], read_delimited),
    **dict.fromkeys([".jsonl", ".ndjson"], read_json_lines),
    **dict.fromkeys([".parquet", ".pq"], read_parquet),
    **dict.fromkeys([".xlsx", ".xlsm"], read_workbook),
}
_NOT_DATA = (".", "_", "~$")  # Hidden files, Spark's _SUCCESS and Excel's locks.


def files_label(source: str, folder: Path) -> str:
    """Returns the source's name for messages: a single file's name, or else the path as given."""
    path = _path(source, folder)
    return path.name if os.path.isfile(path) else source  # noqa: PTH113 (it never raises)


def hash_files(source: str, folder: Path) -> str:
    """Returns a checksum of the files' bytes, formats and partition values."""
    whole = hashlib.sha256()
    for path in _files(source, folder):
        whole.update(repr((_format(path), _partitions(path, _path(source, folder)))).encode())
        try:
            with path.open("rb") as file:
                whole.update(hashlib.file_digest(file, "sha256").digest())
        except OSError as error:
            raise InputError(f"{path.name} cannot be read: {error}. Check the file.") from error
    return whole.hexdigest()


def read_files(
    source: str, folder: Path, hints: Hints, scheme: str, cells: int | None
) -> Iterator[Table]:
    """Yields the files in sorted order, each whole or, if it can be, about `cells` at a time.

    For copies from a bucket, `scheme` completes their addresses.
    """
    label, root = scheme + source if scheme else files_label(source, folder), _path(source, folder)
    for path in _files(source, folder):
        name = label if path == root else scheme + os.path.relpath(path, folder)
        for table in _READERS[_format(path)](path, name, hints, cells):
            yield _with_partitions(table, _partitions(path, root))


def is_data(path: PurePath) -> bool:
    """Returns whether the file at `path`, relative to a data folder, is one to read."""
    hidden = any(part.startswith(_NOT_DATA) for part in path.parts)
    return _format(path) in _READERS.keys() - {".txt"} and not hidden


def _path(source: str, folder: Path) -> Path:
    return folder / os.path.expanduser(source)  # noqa: PTH111 (it never raises)


def _format(path: PurePath) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _files(source: str, folder: Path) -> list[Path]:
    if "://" in source or not source.strip() or "\0" in source:
        raise InputError(
            f'"{source}" is not a local path. Name a file, folder or glob, here or at an s3://, '
            "gs:// or az:// address."
        )
    root = _path(source, folder)
    try:
        if root.is_file():
            files = [root]
        elif root.is_dir():
            files = [path for path in root.rglob("*") if is_data(path.relative_to(root))]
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
    """Returns the columns that a Hive-style data set keeps in `name=value` folders, as text."""
    if root not in path.parents:
        return {}
    from pyarrow import dataset

    inside = path.relative_to(root)
    names = [unquote(part.partition("=")[0]) for part in inside.parent.parts if "=" in part]
    scheme = dataset.HivePartitioning(pa.schema(dict.fromkeys(names, pa.string())))
    values = dataset.get_partition_keys(scheme.parse(inside.as_posix()))
    return {name: values[name] or "" for name in names}


def _with_partitions(table: Table, partitions: dict[str, str]) -> Table:
    added = {name: value for name, value in partitions.items() if name not in table.frame}
    frame = table.frame.copy(deep=False)
    for name, value in added.items():
        frame[name] = value
    return replace(table, frame=frame, untyped=table.untyped.union(added))
