"""Streams a table to disk column by column, so that one of any length can be given types.

A column's type can hang on any one of its cells, so it is typed whole, and one column at a time.
"""

import pickle
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import groupby, islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from woe_lib.data.columns.cells import ColumnReader
from woe_lib.data.columns.features import locate
from woe_lib.data.columns.roles import read_row_ids
from woe_lib.data.numbers import Mark
from woe_lib.data.read.stacking import stack
from woe_lib.data.read.table import Table
from woe_lib.data.read.totals import refuse_totals
from woe_lib.names import Matcher
from woe_lib.spec.data import DataOptions

PIECE_CELLS = 1_000_000
ROW_ID = "row_id"
_SHELLS = "pieces.pickle"
# As many rows as `ColumnReader` reads to find the file's decimal mark.
_MARK_ROWS = 10_000


@dataclass(frozen=True)
class Spool:
    """Keeps a table in a folder, as read and before it has types. `label` names it in messages."""

    folder: Path
    label: str

    @property
    def cache_key(self) -> str:
        """The folder's name, which stands for the table in cache keys."""
        return self.folder.name

    def write(self, pieces: Iterable[Table]) -> Table:
        """Writes the pieces of a source, and returns the first of them."""
        first, count = None, 0
        for _, of_one_file in groupby(pieces, lambda piece: piece.origins[0].label):
            start = count
            for piece in of_one_file:
                first, count = first or piece, count + 1
                spelling = self._append(piece, first.columns)
            places = {own: place for place, own in enumerate(spelling.values())}
            refuse_totals(piece, partial(self._from_piece, start, places))
        assert first is not None
        return first

    @cached_property
    def shells(self) -> list[Table]:
        """Each piece's table, with its columns but none of their cells."""
        return [*unpickled(self.folder / _SHELLS)]

    @property
    def rows(self) -> int:
        """The number of rows in the whole table."""
        return sum(len(origin.numbers) for shell in self.shells for origin in shell.origins)

    def table(self, names: list[str], rows: int | None = None) -> Table:
        """Returns some columns, whole or as far as the piece that reaches `rows`."""
        known, pieces = self.shells[0].columns, []
        columns = [unpickled(self.folder / f"{known.index(name)}.pickle") for name in names]
        for shell, *cells in zip(self.shells, *columns, strict=True):
            frame = pd.DataFrame(dict(zip(names, cells, strict=True)), copy=False)
            own = {"untyped": shell.untyped & {*names}, "ambiguous": shell.ambiguous & {*names}}
            pieces.append(replace(shell, frame=frame, **own))
            if rows and sum(len(piece.frame) for piece in pieces) >= rows:
                break
        return pieces[0] if len(pieces) == 1 else stack(pieces, self.label)

    def find(self, name: str, key: str) -> str:
        """Returns the table's own spelling of a column, which the spec names under `key`."""
        return Matcher(self.shells[0].columns).resolve(name, key, f"a column of {self.label}")

    def row_ids(self, options: DataOptions) -> pd.Series:
        """Returns each row's id as text, under the name of the id column or else `ROW_ID`."""
        if options.id is None:
            return pd.Series(np.arange(self.rows), name=ROW_ID).astype("str")
        name = self.find(options.id, "data.id")
        return read_row_ids(self.table([name]), options).astype("str").rename(name)

    def _append(self, piece: Table, columns: list[str]) -> dict[str, str]:
        """Adds a piece, and returns how it spells each of the first piece's `columns`."""
        spelling = locate(piece, columns, "the rows before it have")
        for place, own in enumerate(spelling.values()):
            append_pickle(self.folder / f"{place}.pickle", piece.frame[own])
        untyped = frozenset(name for name, own in spelling.items() if own in piece.untyped)
        ambiguous = frozenset(name for name, own in spelling.items() if own in piece.ambiguous)
        shell = replace(
            piece, frame=pd.DataFrame(columns=columns), untyped=untyped, ambiguous=ambiguous
        )
        append_pickle(self.folder / _SHELLS, shell)
        return spelling

    def _from_piece(self, start: int, places: dict[str, int], name: str) -> pd.Series:
        pieces = islice(unpickled(self.folder / f"{places[name]}.pickle"), start, None)
        return pd.Series(pd.concat(pieces, ignore_index=True))


class SpooledColumnReader(ColumnReader):
    """Reads one whole column as it would be read among the others."""

    def __init__(self, spool: Spool, name: str, missing: list[str], advice: str | None) -> None:
        super().__init__(spool.table([name]), missing, advice)
        self._spool, self._missing = spool, missing

    @cached_property
    def _file_marks(self) -> set[Mark]:
        first = self._spool.table(self._spool.shells[0].columns, _MARK_ROWS)
        return ColumnReader(first, self._missing)._file_marks


def append_pickle(file: Path, value: Any) -> None:
    """Appends `value` to a file as one more pickle."""
    with file.open("ab") as stream:
        pickle.dump(value, stream, pickle.HIGHEST_PROTOCOL)


def unpickled(file: Path) -> Iterator[Any]:
    """Yields what `append_pickle` wrote. Use it only on a file that this command made."""
    offset, size = 0, file.stat().st_size
    while offset < size:
        # A wide table has more columns than a process may have open files.
        with file.open("rb") as stream:
            stream.seek(offset)
            value, offset = pickle.load(stream), stream.tell()
        yield value
