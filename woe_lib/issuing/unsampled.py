"""Reads one row that an audit did not sample, so that the audit's stages can explain it."""

import shutil
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from woe_lib.audit.cache.stage import CachedStage, write_summary
from woe_lib.audit.data import ENGINEERED, Data, WholeTable, content_key, unusual_rows
from woe_lib.audit.row_values import NoSuchRowError
from woe_lib.data.columns.features import locate, on_infinity
from woe_lib.data.columns.inputs import ModelInputs
from woe_lib.data.columns.roles import read_scores
from woe_lib.data.columns.segments import segment_labels
from woe_lib.data.spool import Spool, SpooledColumnReader
from woe_lib.data.text import as_text
from woe_lib.models.sources import ModelSource
from woe_lib.names import Matcher
from woe_lib.spec.audit import Spec
from woe_lib.store.manifests import MANIFEST


@dataclass(frozen=True)
class TakeOneRow(CachedStage[Data]):
    """Returns the data that an audit `kept`, with one row of its whole `table` as its only row."""

    name = "row"
    title = "Reading the row"

    kept: Data
    table: WholeTable
    row_id: str

    def compute(self, folder: Path) -> None:
        table, ids = self.table, self.table.frame("ids")["row_id"]
        if not len(found := np.flatnonzero(ids == self.row_id)):
            raise NoSuchRowError(
                f'there is no row "{self.row_id}" among the {len(ids):,} rows of '
                f"{self.kept.summary().audit_data} that the audit keeps."
            )
        at = slice(int(found[0]), int(found[0]) + 1)
        names = (
            name for name in ("rows", f"{ENGINEERED}rows", "cells", "scores") if table.has(name)
        )
        frames = {name: table.frame(name, at).reset_index(drop=True) for name in names}
        frames["ids"], frames["segments"] = pd.DataFrame({"row_id": [self.row_id]}), pd.DataFrame()
        if segments := [*self.kept.frame("segments").columns]:
            cells = table.frame("cells")
            labels = {name: segment_labels(_typed(cells[name])).iloc[at] for name in segments}
            frames["segments"] = pd.DataFrame(labels).reset_index(drop=True)
        _write_row(folder, self.kept, frames)

    def read(self, folder: Path) -> Data:
        return Data(folder)


@dataclass(frozen=True)
class ReadOneRow(CachedStage[Data]):
    """Returns the data that an audit `kept`, with one row of the spooled table as its only row.

    It serves the audits that did not keep their whole table.
    """

    name = "row"
    title = "Reading the row"

    kept: Data
    spool: Spool
    spec: Spec
    model: ModelSource | None
    row_id: str

    def compute(self, folder: Path) -> None:
        spool, options, training = self.spool, self.spec.data, self.kept.frame("training")
        at = np.flatnonzero(spool.row_ids(options) == self.row_id)
        if not len(at):
            raise NoSuchRowError(
                f'there is no row "{self.row_id}" among the {spool.rows:,} rows of {spool.label}.'
            )
        inputs = self.model.inputs() if self.model else ModelInputs()
        advice = on_infinity(inputs, trains=self.model is None)

        def cells(name: str) -> SpooledColumnReader:
            return SpooledColumnReader(spool, name, options.missing, advice)

        def taken(columns: Mapping[str, Any]) -> pd.DataFrame:
            return pd.DataFrame({name: own.iloc[at] for name, own in columns.items()}).reset_index(
                drop=True
            )

        headers = locate(spool.shells[0], [*training.columns], "is a feature")
        rows = pd.concat(
            [
                taken({name: cells(own).read_like(own, training[name])})
                for name, own in headers.items()
            ],
            axis=1,
        )
        segments = [*self.kept.frame("segments").columns]
        others = {}
        for name in [*segments, *Matcher(spool.shells[0].columns).present(self.spec.named_columns)]:
            own = headers.get(name) or spool.find(name, "the spec")
            others[name] = (
                cells(own).read_like(own, training[name])
                if name in headers
                else cells(own).carry(own)
            )
        frames: dict[str, Any] = {
            "ids": pd.DataFrame({"row_id": [self.row_id]}),
            "rows": rows,
            "cells": taken({name: as_text(own) for name, own in others.items()}),
            "segments": taken({name: segment_labels(others[name]) for name in segments}),
        }
        if options.score:
            scores = read_scores(cells(spool.find(options.score, "data.score")), options)
            frames["scores"] = taken({"score": scores})
        _write_row(folder, self.kept, frames)

    def read(self, folder: Path) -> Data:
        return Data(folder)


def _typed(texts: pd.Series) -> pd.Series:
    """Returns a column that was kept as text, as numbers if that is how they would be written."""
    numbers = pd.to_numeric(texts, errors="coerce")
    return numbers if as_text(numbers).dropna().tolist() == texts.dropna().tolist() else texts


def _write_row(folder: Path, kept: Data, frames: Mapping[str, pd.DataFrame]) -> None:
    others = (MANIFEST, "draw.arrow", "audit_target.arrow", f"{WholeTable.PREFIX}*")
    shutil.copytree(kept.folder, folder, ignore=shutil.ignore_patterns(*others), dirs_exist_ok=True)
    for name, frame in frames.items():
        Data(folder).write(name, frame)
    key = content_key(frames["rows"], frames["ids"])
    unusual = unusual_rows(Data(folder).features("rows"))
    write_summary(folder, replace(kept.summary(), rows=1, unusual_rows=unusual, rows_key=key))
