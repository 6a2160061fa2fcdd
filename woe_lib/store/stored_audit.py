"""Reads one completed audit from the store, for pages, replay, drift and sign-offs."""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass, fields
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
import pandas as pd

from woe_lib.arrays import Floats, Ints
from woe_lib.checks.finding import Finding
from woe_lib.checks.hypotheses import CODES, PROHIBITED
from woe_lib.errors import InputError
from woe_lib.spec.audit import Spec
from woe_lib.store import format_1
from woe_lib.store.access import make_folder
from woe_lib.store.cache import checksums_match
from woe_lib.store.layout import AuditFolder, Store
from woe_lib.store.log import Log, Signoff, read_log
from woe_lib.store.manifests import MANIFEST
from woe_lib.store.records import AuditRecord, ExplainerRecord, VerdictRecord
from woe_lib.store.schemas import Line, read_table
from woe_lib.store.tiles import TILE_VALUES, TileSlice, read_cells
from woe_lib.store.verified import stamp_of

# How the names of the cache folders begin that hold a model which an audit fitted.
FITTED = ("train-", "refit-")
# Small tables, which the app reads for every audit that a page lists.
_ASKED_OFTEN = ("audits", "findings", "verdicts")


@dataclass(frozen=True)
class StoredAudit:
    """A completed audit. Each table is read, and its checksum verified, when first needed."""

    store: Store
    folder: AuditFolder

    @property
    def id(self) -> str:
        return self.folder.audit_id

    @cached_property
    def record(self) -> AuditRecord:
        return AuditRecord.of(*self._lines("audits"))

    @property
    def spec(self) -> Spec:
        return self.record.spec

    @cached_property
    def explainers(self) -> list[ExplainerRecord]:
        return [*map(ExplainerRecord.of, self._lines("explainers"))]

    @cached_property
    def verdicts(self) -> list[VerdictRecord]:
        return [*map(VerdictRecord.of, self._lines("verdicts"))]

    @cached_property
    def findings(self) -> list[Finding]:
        columns = tuple(each.name for each in fields(Finding))
        return [Finding(**line) for line in self._lines("findings", columns)]

    def letter_faults(self, code: str) -> set[str]:
        """Returns the kinds of faulty letter that a finding with this code is about, if any.

        Each prohibited reason is a kind of its own.
        """
        file = self.folder.table("wrong_reasons")
        if code not in (PROHIBITED, CODES["columns"]) or not file.exists():
            return set()
        lines = read_table(file, ["fault", "reason"]).group_by(["fault", "reason"]).aggregate([])
        stated = code == PROHIBITED
        own = (line for line in lines.to_pylist() if (line["fault"] == "prohibited") == stated)
        return {line["reason" if stated else "fault"] for line in own}

    @cached_property
    def log(self) -> Log:
        """The store's whole sign-off log."""
        return read_log(self.store)

    @cached_property
    def exceptions(self) -> list[Signoff]:
        """The exceptions that are in force today for audits of this name."""
        return self.log.exceptions(self.record.name)

    @property
    def signoff(self) -> Signoff | None:
        """The last decision on this audit."""
        return self.log.last_decision(self.id)

    def other(self, audit_id: str) -> "StoredAudit | None":
        """Returns a completed audit of the same store, or None if it is gone."""
        if audit_id == self.id:
            return self
        folder = self.store.located(audit_id)
        return StoredAudit(self.store, folder) if folder.completed else None

    @property
    def spec_folder(self) -> Path:
        """The folder that the spec was in, which its paths are relative to."""
        return Path(self.record.spec_path).parent

    @property
    def expired(self) -> bool:
        """Whether its people's data has gone, under `retain_days`."""
        return not self.cache_folders(kind="data")

    @cached_property
    def row_ids(self) -> list[str]:
        """The ids of its audited rows, in order, less those that were erased or have expired."""
        return list(read_table(self.folder.table("audited_rows"), ["row_id"])[0].to_pylist())

    @property
    def erased_rows(self) -> int:
        """How many of the rows that its totals count were erased or have expired."""
        return self.record.row_count - len(self.row_ids)

    @property
    def data_folder(self) -> Path:
        """The cache folder with its validated data."""
        return self.cache_folders(kind="data")[0]

    @property
    def table_folder(self) -> Path | None:
        """The cache folder with every row of its audited table, if the audit kept one."""
        return next(iter(self.cache_folders(kind="table")), None)

    def cache_folders(self, **wanted: str | None) -> list[Path]:
        """Returns the cache folders that it uses, or those whose line of `parts` is as `wanted`."""
        parts = (part for part in self._parts if wanted.items() <= part.items())
        return [self.store.cache / part["folder"] for part in parts]

    def fitted_models(self) -> list[Path]:
        """Returns the cache folders of the models that it trained or refitted, while they last."""
        names = (name for name in self.folder.claimed() if name.startswith(FITTED))
        return [path for name in dict.fromkeys(names) if (path := self.store.cache / name).exists()]

    def lend_fitted_models(self, cache: Path) -> None:
        """Copies those models into another cache, so that they are not fitted again there."""
        for path in self.fitted_models():
            shutil.copytree(path, make_folder(cache) / path.name)

    def require_inputs(self) -> None:
        """Raises InputError unless the audit can be computed again from what the store kept."""
        if not self.folder.completed:
            raise InputError(f"audit {self.id} did not finish, so it has nothing to compare.")
        if not self.row_ids:
            raise InputError(
                f"the people in audit {self.id} have {'expired' if self.expired else 'been erased'}"
                ", so no row of it can be shown or computed again. Its totals and its report "
                "remain."
            )
        for path in self.cache_folders():
            if not checksums_match(path):
                raise InputError(
                    f"{path} is missing or damaged. Restore it from a backup, or run the same "
                    "audit again to rebuild it."
                )

    def model_file(self, key: str) -> Path | None:
        """Returns the store's copy of the model that has `key` in the spec, if it kept one."""
        series = format_1.MODEL_KEY if self.folder.format == 1 else key
        for folder in self.cache_folders(kind="model", series=series):
            # A file browser may have left a hidden file beside it.
            return min((folder / "model").iterdir(), key=lambda path: path.name.startswith("."))
        return None

    def run_counts(self, explainer: ExplainerRecord) -> Ints:
        """Returns how many counted runs each row had, as (row,)."""
        if self.folder.format == 1:
            return np.full(len(self.row_ids), explainer.runs)
        return np.asarray(self._tile_rows(explainer).groupby("row")["stop_run"].max())

    def attributions(self, explainer: ExplainerRecord) -> Iterator[Floats]:
        """Yields the attributions as (row, run, feature), some rows at a time and in order."""
        if self.folder.format == 1:
            blocks = self.cache_folders(kind="attributions", explainer=explainer.explainer)
            yield from (format_1.block_values(block, explainer.runs) for block in blocks)
            return
        tiles, count = [], len(self.row_ids)
        for (tile, offset), own in self._tile_rows(explainer).groupby(["tile", "run_offset"]):
            rows, places, first, stop = own[["row", "place", "first_run", "stop_run"]].to_numpy().T
            tiles.append(TileSlice(self.store.cache / tile, rows, places, first, stop, offset))
        step = max(1, TILE_VALUES // (explainer.runs * len(explainer.input_columns)))
        for part in (slice(at, min(at + step, count)) for at in range(0, count, step)):
            yield read_cells([cells for cells in tiles if cells.overlaps(part)], part).values

    @cached_property
    def _parts(self) -> list[Line]:
        return self._lines("parts")

    def _tile_rows(self, explainer: ExplainerRecord) -> pd.DataFrame:
        """Returns the explainer's lines of `tile_rows`, with each row's position as `row`."""
        ids = pd.Index(self.row_ids)
        lines: pd.DataFrame = read_table(self.folder.table("tile_rows")).to_pandas()
        lines = lines[lines["explainer"] == explainer.explainer]
        return lines.assign(row=ids.get_indexer(lines["row_id"])).sort_values("row")

    def _lines(self, table: str, columns: tuple[str, ...] = ()) -> list[Line]:
        file = self.folder.table(table)
        stamp = table in _ASKED_OFTEN and stamp_of([file, self.folder.results / MANIFEST])
        return _kept_lines(file, columns, stamp) if stamp else _read_lines(file, columns)


def _read_lines(file: Path, columns: tuple[str, ...]) -> list[Line]:
    return list(read_table(file, [*columns] or None).to_pylist())


@lru_cache(1000)
def _kept_lines(file: Path, columns: tuple[str, ...], _stamp: str) -> list[Line]:
    return _read_lines(file, columns)
