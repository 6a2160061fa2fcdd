"""CSV and TSV files."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from woe_lib.data.read.grid import Grid, Record
from woe_lib.data.read.header import HEAD_ROWS
from woe_lib.data.read.table import Hints, Table
from woe_lib.data.text import lines
from woe_lib.errors import InputError
from woe_lib.text_files import read_text


def read_delimited(path: Path, label: str, hints: Hints) -> Table:
    text = read_text(path, label)
    # Ties go to the earlier one, since commas also turn up inside numbers.
    delimiter = max("\t;,|", key=lambda candidate: _even_rows(text, candidate))
    return Grid(_records(text, delimiter, label), label, "line").table(hints, delimiter)


def _even_rows(text: bytes, delimiter: str) -> int:
    """How many of the first rows `delimiter` splits into the same number of cells."""
    widths: Counter[int] = Counter()
    with suppress(csv.Error):
        rows = csv.reader(lines(text), delimiter=delimiter, skipinitialspace=True)
        widths.update(len(row) for row in islice(filter(None, rows), HEAD_ROWS) if len(row) > 1)
    return max(widths.values(), default=0)


def _records(text: bytes, delimiter: str, label: str) -> Iterator[Record]:
    # Spaces that open a cell are part of its spelling, unless the file puts them before quotes.
    padded = b' "' in text and bool(re.search(f'(?m)(?:^|[{delimiter}]) +"'.encode(), text))
    # The faster parsers pad short rows, or let a stray quote swallow the lines after it.
    reader = csv.reader(lines(text), delimiter=delimiter, skipinitialspace=padded, strict=True)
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
