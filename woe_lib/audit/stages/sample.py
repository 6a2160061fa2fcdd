"""Takes the first rows of those that were drawn, for one look of `rows: auto`."""

import shutil
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from woe_lib.audit.cache.stage import CachedStage, write_summary
from woe_lib.audit.data import ENGINEERED, Data, WholeTable, content_key, unusual_rows
from woe_lib.store.manifests import MANIFEST

# The frames that have a line for each audited row.
BY_ROW = ("rows", f"{ENGINEERED}rows", "ids", "cells", "segments", "draw", "scores", "audit_target")


@dataclass(frozen=True)
class TakeRows(CachedStage[Data]):
    """Returns the data with only the first `count` rows that were drawn, as if no more had been."""

    name = "sample"
    title = "Taking more rows"

    data: Data
    count: int

    @property
    def label(self) -> str:
        return f"take {self.count} rows"

    def compute(self, folder: Path) -> None:
        data, summary, sample = self.data, self.data.summary(), Data(folder)
        kept = data.frame("draw")["draw"].to_numpy() < self.count
        skipped = shutil.ignore_patterns(MANIFEST, f"{WholeTable.PREFIX}*")
        shutil.copytree(data.folder, folder, ignore=skipped, dirs_exist_ok=True)
        for name in BY_ROW:
            if data.file(name).exists() and len(frame := data.frame(name)):
                sample.write(name, frame[kept].reset_index(drop=True))
        for name in summary.imported_runs:
            np.save(sample.imported_file(name), data.imported(name)[kept])
        rows = sample.frame("rows")
        assert summary.sampling is not None
        changed = replace(
            summary,
            rows=len(rows),
            unusual_rows=summary.unusual_rows and unusual_rows(sample.features("rows")),
            rows_key=content_key(rows, sample.frame("ids")),
            sampling_rule=summary.sampling.rule(len(rows)),
        )
        write_summary(folder, changed)

    def read(self, folder: Path) -> Data:
        return Data(folder)
