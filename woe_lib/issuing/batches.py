"""Gives a spooled table its types, and cuts it into batches of rows."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from woe_lib.arrays import Floats
from woe_lib.audit.cache.stage import CachedStage, read_summary, write_summary
from woe_lib.audit.model_on_data import ModelOnData, predictor_for
from woe_lib.data.columns.features import locate, on_infinity
from woe_lib.data.columns.kinds import is_unnamed
from woe_lib.data.columns.spellings import Spellings, changed_levels
from woe_lib.data.conditions import mentions, rows_meeting
from woe_lib.data.spool import PIECE_CELLS, Spool, SpooledColumnReader, append_pickle, unpickled
from woe_lib.spec.data import DataOptions

# Enough for the workers to share, and for the progress to show.
_BATCHES = 16
_FEWEST_ROWS = 200


@dataclass(frozen=True)
class Batch:
    """A batch of rows on disk.

    `file` has the pickled ids and then each feature. The file `kept`, if it exists, has the
    positions of the rows that meet `data.where`.
    """

    file: Path
    rows: int

    @property
    def kept(self) -> Path:
        return self.file.with_suffix(".npy")

    @property
    def cache_key(self) -> object:
        return self.file.parent.name, self.file.name

    def read(self) -> tuple[pd.Series, pd.DataFrame]:
        """Returns the ids and the features of the rows that are kept."""
        ids, *columns = unpickled(self.file)
        frame = pd.DataFrame({column.name: column for column in columns}, copy=False)
        kept = np.load(self.kept) if self.kept.exists() else slice(None)
        return ids.iloc[kept].reset_index(drop=True), frame.iloc[kept].reset_index(drop=True)


@dataclass(frozen=True)
class _Summary:
    sizes: list[int]
    spellings: Spellings
    id_column: str


@dataclass(frozen=True)
class Batches:
    """A table's batches. `spellings` also covers the levels that the training data lacks."""

    each: list[Batch]
    spellings: Spellings
    id_column: str


@dataclass(frozen=True)
class CutIntoBatches(CachedStage[Batches]):
    """Types each feature like its training column, and keeps the rows that meet `data.where`.

    `on_data` is the audited model, whose `prediction` the condition may name.
    """

    name = "batches"
    title = "Typing the columns"

    spool: Spool
    options: DataOptions
    on_data: ModelOnData
    output: Any

    @property
    def label(self) -> str:
        return f"type {self.spool.label}"

    def compute(self, folder: Path) -> None:
        spool, options, on_data = self.spool, self.options, self.on_data
        training, header, rows = pd.read_feather(on_data.training), spool.shells[0], spool.rows
        inputs = on_data.open().problem.predictor.model.inputs
        advice = on_infinity(inputs, bool(on_data.model.options.train))
        size = min(max(math.ceil(rows / _BATCHES), _FEWEST_ROWS), PIECE_CELLS // training.shape[1])
        spans = [np.arange(start, min(start + size, rows)) for start in range(0, rows, size)]

        def keep(column: pd.Series) -> None:
            for at, span in enumerate(spans):
                append_pickle(_file(folder, at), column.take(span).reset_index(drop=True))

        keep(ids := spool.row_ids(options))

        headers = locate(header, [*training.columns], "is a feature")
        spellings, named = dict(on_data.spellings), pd.DataFrame(index=ids.index)
        for name, own in headers.items():
            cells = SpooledColumnReader(spool, own, options.missing, advice)
            keep(column := cells.read_like(own, training[name]).rename(name))
            for levels in changed_levels(training[[name]], [(cells.table, headers)]).values():
                seen = set(training[name].dropna().unique())
                unseen = {level: spelled for level, spelled in levels.items() if level not in seen}
                spellings[name] = unseen | spellings.get(name, {})
            if mentions(options.where, name, own):
                named[name] = column
        for name in header.columns:
            taken = name in (*headers, *headers.values(), *header.ambiguous) or is_unnamed(name)
            if not taken and mentions(options.where, name):
                named[name] = SpooledColumnReader(spool, name, options.missing, advice).carry(name)

        batches = [Batch(_file(folder, at), len(span)) for at, span in enumerate(spans)]
        if options.where is not None:

            def predictions() -> Floats:
                own = replace(on_data, spellings=spellings)
                return np.concatenate(
                    [_predicted(own, training, each, self.output) for each in batches]
                )

            aliases = {name: own for name, own in headers.items() if name in named}
            kept = rows_meeting(options.where, "data.where", named, aliases, predictions)
            for at, part in enumerate(np.split(kept, kept.searchsorted([s[0] for s in spans[1:]]))):
                np.save(batches[at].kept, part - spans[at][0])
                batches[at] = replace(batches[at], rows=len(part))
        write_summary(folder, _Summary([each.rows for each in batches], spellings, str(ids.name)))

    def read(self, folder: Path) -> Batches:
        found = read_summary(folder, _Summary)
        each = [Batch(_file(folder, at), rows) for at, rows in enumerate(found.sizes) if rows]
        return Batches(each, found.spellings, found.id_column)


def _file(folder: Path, number: int) -> Path:
    return folder / f"{number}.pickle"


def _predicted(on_data: ModelOnData, training: pd.DataFrame, batch: Batch, output: Any) -> Floats:
    model, (_, rows) = on_data.model.open().model, batch.read()
    predictor = predictor_for(model, training, rows, on_data.categorical, on_data.spellings)
    return predictor.explained(predictor.encoding.encode(rows), output)
