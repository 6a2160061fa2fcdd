"""Reads a data source (files, a bucket, a query or a database) as one table.

Whatever is not a local file is first copied into the folder `copies`, unless it is there already.
Calls that share that folder read such a source once, and so see the same content.
"""

import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from woe_lib.data.digest import table_digest
from woe_lib.data.read.buckets import fetch_table, is_address
from woe_lib.data.read.files import files_label, hash_files, read_files, would_read
from woe_lib.data.read.queries import copy_rows, query_label, read_rows
from woe_lib.data.read.stacking import stack
from woe_lib.data.read.table import Hints, Table, check_size, no_rows
from woe_lib.data.read.totals import refuse_totals
from woe_lib.data.text import as_text, is_decimal
from woe_lib.spec.data import Query, Source

_FLOAT_DIGITS = 15


def is_local(source: Source) -> bool:
    """Returns whether the source is files on this machine, which are cheap to read twice."""
    return isinstance(source, str) and not is_address(source)


def source_label(source: Source, folder: Path, copies: Path | None = None) -> str:
    """Returns the source's name for messages, such as `train.csv` or `scored/*.parquet`.

    A Delta table's name has its version. In a bucket, that is known only from `copies`.
    """
    if not isinstance(source, str):
        return query_label(source)
    if is_address(source) and copies is None:
        return source
    scheme, path = _split(source)
    with _at_hand(source, folder, copies) as place:
        return files_label(path, place, scheme)


def fingerprint(
    source: Source, folder: Path, copies: Path | None = None, id_column: str | None = None
) -> str:
    """Returns a checksum that changes whenever the source does, without parsing any file."""
    with _at_hand(source, folder, copies) as place:
        if isinstance(source, str):
            return hash_files(_split(source)[1], place)
        table = read_rows(source, place, id_column)
    frame = pd.DataFrame({name: _narrowed(values) for name, values in table.frame.items()})
    content = f"{list(frame.dtypes)}{table_digest(frame)}{''.join(table.notes)}"
    return hashlib.sha256(content.encode()).hexdigest()


def read_source(source: Source, folder: Path, hints: Hints, copies: Path | None = None) -> Table:
    """Returns all of the source's rows, file after file in sorted order. There is at least one."""
    label, tables, cells = source_label(source, folder), [], 0
    for table in read_pieces(source, folder, hints, copies, None):
        check_size(label, cells := cells + table.frame.size)
        refuse_totals(table, table.frame.__getitem__)
        tables.append(table)
    return tables[0] if len(tables) == 1 else stack(tables, label)


def read_pieces(
    source: Source, folder: Path, hints: Hints, copies: Path | None, cells: int | None
) -> Iterator[Table]:
    """Yields the source's rows in order, about `cells` at a time where the format allows it.

    With None, each file is one piece. There is at least one piece, and none is empty.
    """
    rows = 0
    with _at_hand(source, folder, copies) as place:
        if isinstance(source, str):
            scheme, path = _split(source)
            pieces = read_files(path, place, hints, scheme, cells)
        else:
            pieces = iter([read_rows(source, place, hints.id)])
        for piece in pieces:
            if not piece.frame.empty:
                rows += len(piece.frame)
                yield piece
    if not rows:
        raise no_rows(source_label(source, folder))


def reads(source: Source, folder: Path, path: Path) -> bool:
    """Returns whether the source takes in the local file at `path`, or would if it existed."""
    if isinstance(source, Query):
        names = [text.replace("''", "'") for text in re.findall("'((?:[^']|'')*)'", source.query)]
        names += re.findall(r'"([^"]*)"', source.query) + re.findall(r"[\w.]+", source.query)
        return any(
            would_read(name, folder, path) for name in names if re.search(r"\.[a-z*]|/\*", name)
        )
    return isinstance(source, str) and is_local(source) and would_read(source, folder, path)


@contextmanager
def _at_hand(source: Source, folder: Path, copies: Path | None) -> Iterator[Path]:
    """Yields the folder that holds the source's files, or the file that holds its rows."""
    if is_local(source):
        yield folder
        return
    with TemporaryDirectory(dir=copies) as scratch:
        copy = (copies or Path(scratch)) / hashlib.sha256(repr(source).encode()).hexdigest()
        if not copy.exists():
            partial = Path(scratch, "partial")
            if isinstance(source, str):
                fetch_table(source, partial)
            else:
                copy_rows(source, folder, partial)
            partial.rename(copy)
        yield copy


def _split(source: str) -> tuple[str, str]:
    """Returns an address's scheme and the path of its copy. A local path has an empty scheme."""
    scheme, separator, path = source.partition("://")
    return (scheme + separator, path.strip("/")) if is_address(source) else ("", source)


def _narrowed(values: pd.Series) -> pd.Series:
    """Returns decimals as floats if a float can hold them, to match the checksums in stores."""
    if is_decimal(values):
        text = as_text(values)
        if not (text.str.count("[0-9]") > _FLOAT_DIGITS).any():
            return text.astype("float64")
    return values
