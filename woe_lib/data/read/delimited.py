"""CSV and TSV files."""

import codecs
import csv
import gzip
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

from woe_lib.data.read.grid import Grid, Record
from woe_lib.data.read.header import HEAD_ROWS
from woe_lib.data.read.table import Hints, Origin, Table
from woe_lib.data.text import lines
from woe_lib.errors import InputError
from woe_lib.text_files import read_text

_BLOCK_BYTES = 1 << 22


def read_delimited(path: Path, label: str, hints: Hints) -> Table:
    text = read_text(path, label)
    delimiter = _delimiter(text)
    records = _records(lines(text), label, delimiter, _padded(text, delimiter))
    return Grid(records, label, "line").table(hints, delimiter)


def delimited_pieces(path: Path, label: str, hints: Hints, cells: int) -> Iterator[Table]:
    """The table, about `cells` at a time. Any file but one of sound UTF-8 is one piece."""
    if (dialect := _dialect(path)) is None:
        yield read_delimited(path, label, hints)
        return
    with _open(path, "rt", encoding="utf-8-sig", newline="") as file:
        records = (record for record in _records(file, label, *dialect) if record[1])
        # Each piece is read below the file's first lines, which settle the header.
        head = [*islice(records, 2 * HEAD_ROWS)]
        size, done = max(1, cells // max([1, *(len(row) for _, row in head)])), 0
        more: list[Record] = []
        while not done or (more := [*islice(records, 1)]):
            grid = Grid(chain(head, more, islice(records, size)), label, "line")
            table = grid.table(hints, dialect[0])
            numbers = table.origins[0].numbers
            new, done = numbers > done, max(done, numbers[-1])
            frame = table.frame[new].reset_index(drop=True)
            yield replace(table, frame=frame, origins=(Origin(label, "line", numbers[new]),))


def _dialect(path: Path) -> tuple[str, bool] | None:
    """The delimiter and the padding, from one pass over the file. None unless it is UTF-8."""
    delimiter, padded = "", False
    try:
        with _open(path, "rb") as file:
            while block := file.read(_BLOCK_BYTES) + file.readline():
                if "\0" in block.decode():
                    return None
                delimiter = delimiter or _delimiter(block.removeprefix(codecs.BOM_UTF8))
                padded = padded or _padded(block, delimiter)
    except (UnicodeDecodeError, OSError, EOFError, zlib.error):
        return None
    return (delimiter, padded) if delimiter else None


def _open(path: Path, mode: str, **options: Any) -> IO[Any]:
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    file: IO[Any] = opener(path, mode, **options)
    return file


def _delimiter(text: bytes) -> str:
    # Ties go to the earlier one, since commas also turn up inside numbers.
    return max("\t;,|", key=lambda candidate: _even_rows(text, candidate))


def _even_rows(text: bytes, delimiter: str) -> int:
    """How many of the first rows `delimiter` splits into the same number of cells."""
    widths: Counter[int] = Counter()
    with suppress(csv.Error):
        rows = csv.reader(lines(text), delimiter=delimiter, skipinitialspace=True)
        widths.update(len(row) for row in islice(filter(None, rows), HEAD_ROWS) if len(row) > 1)
    return max(widths.values(), default=0)


def _padded(text: bytes, delimiter: str) -> bool:
    # Spaces that open a cell are part of its spelling, unless the file puts them before quotes.
    return b' "' in text and bool(re.search(f'(?m)(?:^|[{delimiter}]) +"'.encode(), text))


def _records(text: Iterable[str], label: str, delimiter: str, padded: bool) -> Iterator[Record]:
    # The faster parsers pad short rows, or let a stray quote swallow the lines after it.
    reader = csv.reader(text, delimiter=delimiter, skipinitialspace=padded, strict=True)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{label}: line {line} cannot be split into cells ({error}). Close each quote right "
            'before the separator, and write a quote inside a value as "".'
        ) from error
