"""A table copied to disk column by column, as it was read and before it is given types."""

import pickle
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from woe_lib.audit.cache.stage import Job
from woe_lib.audit.stages.load import ModelSource
from woe_lib.data.columns.cells import Cells
from woe_lib.data.columns.features import locate
from woe_lib.data.numbers import Mark
from woe_lib.data.read.sources import describe, is_local, read_pieces
from woe_lib.data.read.stacking import stack
from woe_lib.data.read.table import Hints, Table
from woe_lib.data.read.typed import UNTYPED
from woe_lib.spec.audit import Spec
from woe_lib.spec.data import DataOptions

PIECE_CELLS = 1_000_000
_SHELLS = "pieces.pickle"
_FIRST = "first rows"
# As many as `Cells` reads for the file's decimal mark.
_MARK_ROWS = 10_000


@dataclass(frozen=True)
class Spool:
    """The output of a `spool` job."""

    folder: Path
    label: str

    @cached_property
    def shells(self) -> list[Table]:
        """Each piece's table, with its columns but none of their cells."""
        return [*unpickled(self.folder / _SHELLS)]

    @property
    def rows(self) -> int:
        return sum(len(origin.numbers) for shell in self.shells for origin in shell.origins)

    def table(self, names: list[str], rows: int | None = None) -> Table:
        """Some columns, whole or as far as the piece that reaches `rows`."""
        known, pieces = self.shells[0].columns, []
        columns = [unpickled(self.folder / f"{known.index(name)}.pickle") for name in names]
        for shell, *cells in zip(self.shells, *columns, strict=True):
            frame = pd.DataFrame(dict(zip(names, cells, strict=True)), copy=False)
            own = {"untyped": shell.untyped & {*names}, "ambiguous": shell.ambiguous & {*names}}
            pieces.append(replace(shell, frame=frame, **own))
            if rows and sum(len(piece.frame) for piece in pieces) >= rows:
                break
        return pieces[0] if len(pieces) == 1 else stack(pieces, self.label)

    def checked_on_its_first_rows(self, spec: Spec) -> Spec:
        """The spec from which an audit's stages prepare the model and the training data."""
        changes: dict[str, Any] = {"where": None, "expectations": None, "segments": []}
        for first in self.folder.glob(f"{_FIRST}.*"):
            changes["audit"] = str(first)
        return spec.changed(data=spec.data.model_copy(update=changes))


class ColumnCells(Cells):
    """Reads one whole column as it would be read among the others."""

    def __init__(self, spool: Spool, name: str, missing: list[str], advice: str | None) -> None:
        super().__init__(spool.table([name]), missing, advice)
        self._spool, self._missing = spool, missing

    @cached_property
    def _file_marks(self) -> set[Mark]:
        first = self._spool.table(self._spool.shells[0].columns, _MARK_ROWS)
        return Cells(first, self._missing)._file_marks


def spool_job(options: DataOptions, folder: Path, model: ModelSource | None) -> Job[Spool]:
    """Of `data.audit`, or else of all of `data.training`."""
    source = options.audit or options.training
    assert source is not None
    label = describe(source, folder)
    arguments, timeout = (options, folder, model), model.options.timeout if model else None
    return Job("spool", f"read {label}", _spool, arguments, lambda f: Spool(f, label), timeout)


def append(file: Path, value: Any) -> None:
    with file.open("ab") as stream:
        pickle.dump(value, stream, pickle.HIGHEST_PROTOCOL)


def unpickled(file: Path) -> Iterator[Any]:
    """What `append` has put in a file of this command's own, with its types intact."""
    offset, size = 0, file.stat().st_size
    while offset < size:
        # A wide table has more columns than a process may have open files.
        with file.open("rb") as stream:
            stream.seek(offset)
            value, offset = pickle.load(stream), stream.tell()
        yield value


def _spool(output: Path, options: DataOptions, folder: Path, model: ModelSource | None) -> None:
    source = options.audit or options.training
    assert source is not None
    named = [options.target, options.id, options.score, *options.drop, *options.categorical]
    named += (model and model.open().model.inputs.names) or ()
    hints, first = Hints(options.columns, [name for name in named if name], options.id), None
    for piece in read_pieces(source, folder, hints, output, PIECE_CELLS):
        first = first or piece
        spelling = locate(piece, first.columns, "the rows before it have")
        for place, own in enumerate(spelling.values()):
            append(output / f"{place}.pickle", piece.frame[own])
        untyped = frozenset(name for name, own in spelling.items() if own in piece.untyped)
        ambiguous = frozenset(name for name, own in spelling.items() if own in piece.ambiguous)
        empty = pd.DataFrame(columns=first.columns)
        append(output / _SHELLS, replace(piece, frame=empty, untyped=untyped, ambiguous=ambiguous))
    assert first is not None
    if options.audit and not (piece is first and is_local(source)):
        _write_first(output, first)


def _write_first(output: Path, table: Table) -> None:
    if table.delimiter:
        table.frame.to_csv(output / f"{_FIRST}.csv", sep=table.delimiter, index=False)
        return
    rows = pa.Table.from_pandas(table.frame, preserve_index=False)
    fields = [f.with_metadata(UNTYPED) if f.name in table.untyped else f for f in rows.schema]
    schema = pa.schema(fields, rows.schema.metadata)
    pq.write_table(pa.Table.from_arrays(rows.columns, schema=schema), output / f"{_FIRST}.parquet")
