"""Reads CSV and TSV files."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

from woe_lib.data.read.grid import Grid, Record
from woe_lib.data.read.header import HEAD_ROWS
from woe_lib.data.read.table import Hints, RowOrigin, Table
from woe_lib.errors import InputError
from woe_lib.text_files import open_text


def read_delimited(path: Path, label: str, hints: Hints, cells: int | None) -> Iterator[Table]:
    """Yields the table about `cells` at a time, or whole if that is None."""
    with open_text(path, label, any_size=cells is not None) as file:
        # Ties go to the earlier one, since commas also turn up inside numbers.
        delimiter = max("\t;,|", key=lambda candidate: _even_rows(file, candidate))
        padded = _is_padded(file, delimiter)
        file.seek(0)
        records = (record for record in _records(file, label, delimiter, padded) if record[1])
        # Each piece is read below the file's first lines, which settle the header.
        head = [*islice(records, 2 * HEAD_ROWS)]
        size = cells and max(1, cells // max([1, *(len(row) for _, row in head)]))
        done, more = 0, list[Record]()
        while not done or (more := [*islice(records, 1)]):
            grid = Grid(chain(head, more, islice(records, size)), label, "line")
            table = grid.table(hints, delimiter)
            numbers = table.origins[0].numbers
            new, done = slice(numbers.searchsorted(done, "right"), None), max(done, numbers[-1])
            frame = table.frame.iloc[new].reset_index(drop=True)
            yield replace(table, frame=frame, origins=(RowOrigin(label, "line", numbers[new]),))


def _even_rows(file: TextIO, delimiter: str) -> int:
    """Returns how many of the first rows `delimiter` splits into the same number of cells."""
    widths: Counter[int] = Counter()
    file.seek(0)
    with suppress(csv.Error):
        rows = csv.reader(file, delimiter=delimiter, skipinitialspace=True)
        widths.update(len(row) for row in islice(filter(None, rows), HEAD_ROWS) if len(row) > 1)
    return max(widths.values(), default=0)


def _is_padded(file: TextIO, delimiter: str) -> bool:
    """Spaces that open a cell are part of its spelling, unless the file puts them before quotes."""
    before_quote = re.compile(f'(?:^|[{delimiter}]) +"')
    file.seek(0)
    return any(before_quote.search(line) for line in file if ' "' in line)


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
