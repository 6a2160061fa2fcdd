"""Finds and reads the data files that a path, a folder or a glob stands for."""

import glob
import hashlib
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatch
from itertools import takewhile
from pathlib import Path, PurePath
from urllib.parse import unquote

import pyarrow as pa
from fsspec.utils import glob_translate

from woe_lib.data.read.delimited import read_delimited
from woe_lib.data.read.delta import hash_delta, read_delta, versioned
from woe_lib.data.read.json_lines import read_json_lines
from woe_lib.data.read.table import Hints, Table
from woe_lib.data.read.table_formats import DELTA, refuse_parts_of_tables, table_format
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
# Athena, Hive and Spark write parts whose names have no extension, or end in a counter.
_NO_EXTENSION = re.compile(r"(\.c?\d+)?")
# By the bytes that a file starts with.
_SIGNATURES = {b"PAR1": ".parquet", b"ORC": ".orc", b"Obj\x01": ".avro"}
_UNREAD = {".orc": "ORC", ".avro": "Avro", ".lance": "Lance"}


def files_label(source: str, folder: Path, scheme: str = "") -> str:
    """Returns the source's name for messages: a single file's name, or else the path as given.

    For copies from a bucket, `scheme` completes the address. A Delta table's has its version.
    """
    path = _path(source, folder)
    if _is_delta(path):
        return versioned(path, scheme + source)
    return path.name if os.path.isfile(path) and not scheme else scheme + source  # noqa: PTH113


def hash_files(source: str, folder: Path) -> str:
    """Returns a checksum of the files' bytes, formats and partition values."""
    if _is_delta(root := _path(source, folder)):
        return hash_delta(root, source)
    whole = hashlib.sha256()
    for path in _files(source, folder):
        whole.update(repr((_format(path), _partitions(path, root))).encode())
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
    if _is_delta(root := _path(source, folder)):
        yield from read_delta(root, scheme + source, cells)
        return
    label = files_label(source, folder, scheme)
    for path in _files(source, folder):
        name = label if path == root else scheme + os.path.relpath(path, folder)
        for table in _READERS[_format(path)](path, name, hints, cells):
            yield _with_partitions(table, _partitions(path, root))


def is_data(path: PurePath) -> bool:
    """Returns whether the file at `path`, relative to a data folder, is data, going by its name."""
    suffix = _suffix(path)
    named = suffix != ".txt" and (suffix in _READERS or suffix in _UNREAD)
    return (named or bool(_NO_EXTENSION.fullmatch(suffix))) and not _is_hidden(path)


def would_read(source: str, folder: Path, path: Path) -> bool:
    """Returns whether the file at `path` is one of a local source's, or would be if it existed."""
    root, path = _path(source, folder), path.parent.resolve() / path.name
    with suppress(InputError, OSError):
        if any(path.samefile(each) for each in _matches(source, folder)):
            return True
    parts = root.parts[len(folder.parts) :] if root.is_relative_to(folder) else root.parts
    plain = [*takewhile(lambda part: not glob.has_magic(part), parts)]
    base = (root if os.path.exists(root) else folder.joinpath(*plain)).resolve()  # noqa: PTH110
    if not path.is_relative_to(base):
        return False
    inside = path.relative_to(base)
    if base == root.resolve():
        return path == base or is_data(inside)
    pattern = glob_translate("/".join(parts[len(plain) :]))
    return bool(re.match(pattern, inside.as_posix())) and not _is_hidden(inside, parts)


def _is_hidden(path: PurePath, pattern: Sequence[str] = ()) -> bool:
    """Returns whether a part of `path` is hidden, and no part of a glob's `pattern` asks for it."""
    asked = [part for part in pattern if part.startswith(_NOT_DATA)]
    names = [*(part for part in path.parent.parts if "=" not in part), path.name]
    return any(
        name.startswith(_NOT_DATA) and not any(fnmatch(name, each) for each in asked)
        for name in names
    )


def _is_delta(root: Path) -> bool:
    return "\0" not in str(root) and table_format(root, os.listdir) == DELTA


def _path(source: str, folder: Path) -> Path:
    return folder / os.path.expanduser(source)  # noqa: PTH111 (it never raises)


def _suffix(path: PurePath) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _format(path: Path) -> str:
    """Returns the file's extension, or for one that has none, the one that its content needs."""
    if not _NO_EXTENSION.fullmatch(suffix := _suffix(path)):
        return suffix
    with path.open("rb") as file:
        start = file.read(4)
    return next((own for mark, own in _SIGNATURES.items() if start.startswith(mark)), "")


def _files(source: str, folder: Path) -> list[Path]:
    if "://" in source or not source.strip() or "\0" in source:
        raise InputError(
            f'"{source}" is not a local path. Name a file, folder or glob, here or at an s3://, '
            "gs://, az:// or abfss:// address."
        )
    root = _path(source, folder)
    try:
        formats = {path: _format(path) for path in _matches(source, folder)}
        if not formats:
            raise _not_found(source, root)
    except OSError as error:
        raise InputError(f"{source} cannot be read: {error.strerror}. Check the path.") from error
    parts = (path.absolute() for path in formats if path != root and _suffix(path) != ".csv")
    refuse_parts_of_tables(source, parts, os.listdir)
    for path, found in formats.items():
        if found in _UNREAD:
            raise InputError(
                f"{path.name} is in the {_UNREAD[found]} format, which is not read. Export it to "
                "Parquet."
            )
        if found not in _READERS:
            raise InputError(
                f"{path.name} is not in a known format. Its name must end in .csv, .tsv, "
                ".jsonl (each may add .gz), .parquet or .xlsx."
            )
    return list(formats)


def _matches(source: str, folder: Path) -> list[Path]:
    root = _path(source, folder)
    if root.is_file():
        return [root]
    if root.is_dir():
        files = [path for path in root.rglob("*") if is_data(path.relative_to(root))]
    else:
        # Unlike Path.glob, this takes absolute patterns. Neither reads `folder` as a pattern.
        pattern = os.path.expanduser(source)  # noqa: PTH111
        matches = glob.glob(pattern, root_dir=folder, recursive=True)  # noqa: PTH207
        parts = Path(pattern).parts
        files = [folder / name for name in matches if not _is_hidden(Path(name), parts)]
    return sorted(path for path in files if path.is_file() and not _is_no_part(path))


def _is_no_part(path: Path) -> bool:
    """Returns whether a file of no known format is a README or a marker. Parts are numbered."""
    return not _format(path) and not (re.search(r"\d", path.name) and path.stat().st_size)


def _not_found(source: str, root: Path) -> InputError:
    if root.is_dir() or "*" in source:
        return InputError(f"{source} holds no data file (looked for {root}). Check the path.")
    near = sorted(path.name for path in root.parent.glob("*") if _suffix(path) in _READERS)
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
