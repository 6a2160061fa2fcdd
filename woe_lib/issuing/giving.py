"""Gives one batch of rows its reasons."""

from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from woe_lib.audit.cache.stage import CachedStage
from woe_lib.audit.explainer_setup import ReasonerConfig
from woe_lib.checks.catalog import read_checks, write_checks
from woe_lib.checks.check import Check, RowCheck, add_up
from woe_lib.data.spool import ROW_ID
from woe_lib.errors import located
from woe_lib.issuing.batches import Batch

_FILE = "reasons.parquet"


@dataclass(frozen=True)
class BatchReasons:
    """A Parquet file of ids, reasons and margins, and the checks on the method and on its rows."""

    file: Path
    checks: list[Check]


@dataclass(frozen=True)
class GiveReasons(CachedStage[BatchReasons]):
    """Runs a reasoner on one batch. `explainer` is its name in the spec."""

    name = "reasons"
    title = "Giving reasons"

    explainer: str
    config: ReasonerConfig
    batch: Batch
    id_column: str

    def compute(self, folder: Path) -> None:
        ids, rows = self.batch.read()
        with located(f"explainers.{self.explainer}: "):
            reasoner = self.config.open()
            reasons, checks = reasoner.reasons_and_checks(rows)
        self.config.setup.model.check_unchanged()
        name = ROW_ID if self.id_column in reasons else self.id_column
        columns = {
            key: pa.array(cells, pa.float64() if key == "margin" else pa.string(), from_pandas=True)
            for key, cells in ((name, ids), *reasons.items())
        }
        pq.write_table(pa.table(columns), folder / _FILE)
        write_checks(folder, [*checks, *reasoner.checks])

    def read(self, folder: Path) -> BatchReasons:
        return BatchReasons(folder / _FILE, read_checks(folder))


def checks_of_all(batches: list[BatchReasons]) -> list[Check]:
    """Returns the checks on rows, added up over the batches, and then those on the method."""
    on_rows = ([each for each in batch.checks if isinstance(each, RowCheck)] for batch in batches)
    on_method = (each for each in batches[0].checks if not isinstance(each, RowCheck))
    return [*add_up(on_rows), *on_method]
