"""Turns lines of text cells, as in a CSV file or a sheet, into named columns."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from woe_lib.data.read.header import HEAD_ROWS, NoHeaderError, find_header
from woe_lib.data.read.table import Hints, RowOrigin, Table, check_size, no_rows, table_of
from woe_lib.data.text import tidy
from woe_lib.errors import InputError

Record = tuple[int, list[str]]
"""A line or row number, and its cells."""


class Grid:
    """Holds the records that are not blank, with all their cells in one array, as written."""

    def __init__(self, records: Iterable[Record], label: str, unit: str) -> None:
        self.label, self.unit = label, unit
        numbers: list[int] = []
        widths: list[int] = []
        chunks, marks, size, remaining = [], [], 0, iter(records)
        while batch := list(islice(remaining, 500)):
            numbers += [number for number, _ in batch]
            widths += [len(cells) for _, cells in batch]
            chunk = pa.array([cells for _, cells in batch], pa.list_(pa.large_string())).flatten()
            chunks.append(chunk)
            marks.append(pc.not_equal(tidy(chunk), ""))
            size += len(chunk)
            check_size(label, size)
        self.cells = pa.chunked_array(chunks, pa.large_string()).combine_chunks()
        lengths = np.array(widths, dtype=np.int64)
        starts = np.cumsum(lengths) - lengths
        self.filled = pa.chunked_array(marks, pa.bool_()).to_numpy()
        kept = np.flatnonzero(lengths)
        kept = kept[np.logical_or.reduceat(self.filled, starts[kept])]
        self.starts, self.widths = starts[kept], lengths[kept]
        self.numbers = np.array(numbers, dtype=np.int64)[kept]

    def __len__(self) -> int:
        return len(self.starts)

    def row(self, position: int) -> list[str]:
        """Returns the tidied cells of the record at `position`."""
        cells = self.cells.slice(self.starts[position], self.widths[position])
        return list(tidy(cells).to_pylist())

    def head(self) -> list[list[str]]:
        """Returns the first records, among which the header is looked for."""
        return [self.row(position) for position in range(min(len(self), HEAD_ROWS))]

    def place(self, position: int) -> str:
        """Returns where a record is, for a message, such as `train.csv: line 12`."""
        return f"{self.label}: {self.unit} {self.numbers[position]}"

    def table(self, hints: Hints, delimiter: str | None = None) -> Table:
        """Returns the rows below the header, as a table of text."""
        if not len(self):
            raise no_rows(self.label)
        head = self.head()
        header = find_header(head, hints)
        if header is not None:
            above, first, names, named_by = header, header + 1, head[header], "the header"
        elif hints.columns:
            above = first = next((i for i, row in enumerate(head) if len(row) > 1), 0)
            names, named_by = list(hints.columns), "data.columns"
        else:
            raise NoHeaderError(self.label, self.unit, max(head, key=len))
        if first == len(self):
            raise no_rows(self.label)
        origin = RowOrigin(self.label, self.unit, self.numbers[first:])
        table = table_of(self.label, self._columns(first, names, named_by), origin)
        notes = [*table.notes]
        if above:
            notes.append(
                f"{self.label}: the table starts at {self.unit} {self.numbers[above]}, "
                "and the text above it was not read."
            )
        untyped = frozenset(table.columns)
        return replace(
            table,
            untyped=untyped,
            delimiter=delimiter,
            notes=tuple(notes),
            sheet_columns=tuple(table.columns),
        )

    def _columns(
        self, first: int, names: Sequence[str], named_by: str
    ) -> list[tuple[str, pd.Series]]:
        # A separator may end every data line, or only the header. It may not end just some:
        # that is also how a shifted row with an empty last cell looks.
        widths = self.widths[first:]
        named = max(j for j, name in enumerate(names, 1) if name or j == 1)
        width = len(names)
        if 2 * (widths == width).sum() < len(widths):
            width = max(named, int(np.bincount(widths).argmax()))
        if (widths != width).any():
            raise self._ragged(first + int((widths != width).argmax()), names, width, named_by)
        columns = []
        for j in range(width):
            values = pd.Series(self.cells.take(self.starts[first:] + j), dtype="str")
            if j < len(names) and names[j]:
                columns.append((names[j], values))
            elif (filled := self.filled[self.starts[first:] + j]).any():
                if j >= len(names):
                    raise self._ragged(first + int(filled.argmax()), names, len(names), named_by)
                columns.append((f"Unnamed: {j}", values))
        return columns

    def _ragged(self, position: int, names: Sequence[str], width: int, named_by: str) -> InputError:
        count = int(self.widths[position])
        expected = f"{named_by} has {width}" if width == len(names) else f"others have {width}"
        if count < width:
            absent = f'"{names[count]}"' if count < len(names) else count + 1
            fault = f"It ends before column {absent}. Complete the {self.unit} or remove it."
        else:
            fault = (
                f'Column {width + 1} ("{self.row(position)[width][:60]}") has no name. '
                "Quote any value that holds the separator, or name the column."
            )
        cells = "1 cell" if count == 1 else f"{count} cells"
        return InputError(f"{self.place(position)} has {cells}, but {expected}. {fault}")
