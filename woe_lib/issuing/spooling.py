"""Spools to disk, piece by piece, the table whose rows are to be given reasons."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from woe_lib.audit.cache.stage import CachedStage
from woe_lib.audit.data_sources import DataSources
from woe_lib.data.read.sources import is_local, read_pieces, source_label
from woe_lib.data.read.table import Hints, Table
from woe_lib.data.read.typed import UNTYPED
from woe_lib.data.spool import PIECE_CELLS, Spool
from woe_lib.models.sources import ModelSource
from woe_lib.spec.audit import Spec
from woe_lib.spec.data import Source

_FIRST = "first rows"


@dataclass(frozen=True)
class SpoolTable(CachedStage[Spool]):
    """Spools `data.audit`, or else all of `data.training`, for the one command with this nonce."""

    name = "read"
    title = "Reading the table"

    sources: DataSources
    model: ModelSource | None
    cache_nonce: str

    @property
    def label(self) -> str:
        return f"read {source_label(self._source, self.sources.folder)}"

    def compute(self, folder: Path) -> None:
        options, source = self.sources.options, self._source
        hints = Hints.of(options, self.model.inputs().names if self.model else None)
        spool = self.read(folder)
        first = spool.write(read_pieces(source, self.sources.folder, hints, folder, PIECE_CELLS))
        if options.audit and not (len(spool.shells) == 1 and is_local(source)):
            _write_first(folder, first)

    def read(self, folder: Path) -> Spool:
        return Spool(folder, source_label(self._source, self.sources.folder))

    @property
    def _source(self) -> Source:
        source = self.sources.options.audit or self.sources.options.training
        assert source is not None
        return source


def on_first_rows(spec: Spec, spool: Spool) -> Spec:
    """Returns the spec from which an audit's stages prepare the model and the training data."""
    changes: dict[str, Any] = {"where": None, "expectations": None, "segments": []}
    for first in spool.folder.glob(f"{_FIRST}.*"):
        changes["audit"] = str(first)
    return spec.changed(data=spec.data.model_copy(update=changes))


def _write_first(output: Path, table: Table) -> None:
    if table.delimiter:
        table.frame.to_csv(output / f"{_FIRST}.csv", sep=table.delimiter, index=False)
        return
    rows = pa.Table.from_pandas(table.frame, preserve_index=False)
    fields = [f.with_metadata(UNTYPED) if f.name in table.untyped else f for f in rows.schema]
    schema = pa.schema(fields, rows.schema.metadata)
    pq.write_table(pa.Table.from_arrays(rows.columns, schema=schema), output / f"{_FIRST}.parquet")
