"""Holding an audit that was computed again to its record."""

import json
import operator
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from woe_lib.arrays import Bools, Floats
from woe_lib.audit.cache.tiling import TILE_VALUES, read_block
from woe_lib.audit.measurements import Measured
from woe_lib.audit.stages.aggregate import Totals
from woe_lib.audit.stages.load import kept_file, model_digest, model_path
from woe_lib.audit.stages.validate import DataRequest
from woe_lib.data.read.sources import is_local
from woe_lib.errors import InputError
from woe_lib.spec.audit import Spec
from woe_lib.spec.model import ModelOptions
from woe_lib.store.cache import is_whole
from woe_lib.store.layout import AuditFolder, Store
from woe_lib.store.schemas import read_table
from woe_lib.store.tiles import Cells, format_1_values, read_cells

_Line = dict[str, Any]
# Shares this close may be put in either order by single precision.
_LEVEL = 1e-6


@dataclass(frozen=True)
class Record:
    """What the store kept of a completed audit."""

    store: Store
    folder: AuditFolder
    audit: _Line
    parts: list[_Line]
    spec: Spec

    @classmethod
    def of(cls, store: Store, folder: AuditFolder) -> Self:
        if not folder.completed:
            raise InputError(
                f"audit {folder.audit_id} did not finish, so it has nothing to compare."
            )
        (audit,) = read_table(folder.table("audits")).to_pylist()
        parts = read_table(folder.table("parts")).to_pylist()
        record = cls(store, folder, audit, parts, Spec.from_stored(audit["spec"]))
        for path in (path for path in record.folders if not is_whole(path)):
            raise InputError(
                f"{path} is missing or damaged. Restore it from a backup, or run the same audit "
                "again to rebuild it."
            )
        return record

    @property
    def home(self) -> Path:
        """The folder that the spec was in."""
        return Path(self.audit["spec_path"]).parent

    @property
    def folders(self) -> list[Path]:
        return [self.store.cache / part["folder"] for part in self.parts]

    @property
    def data_folder(self) -> Path:
        return self._folders(kind="data")[0]

    def model_file(self, key: str) -> Path | None:
        """The copy of the model under `key` in the spec. Format 1 has one model, with no key."""
        found = self._folders(kind="model", series=key if self.folder.format > 1 else None)
        return kept_file(found[0]) if found else None

    def values(self, explainer: str, runs: int, features: int) -> Iterator[Floats]:
        """The stored attributions (row, run, feature), some rows at a time and in order."""
        if self.folder.format == 1:
            blocks = self._folders(kind="attributions", explainer=explainer)
            yield from (format_1_values(block, runs) for block in blocks)
            return
        ids = pd.Index(read_table(self.folder.table("audited_rows"), ["row_id"])[0].to_pylist())
        lines = read_table(self.folder.table("tile_rows")).to_pandas()
        lines = lines[lines["explainer"] == explainer]
        lines = lines.assign(row=ids.get_indexer(lines["row_id"])).sort_values("row")
        tiles = []
        for (tile, offset), own in lines.groupby(["tile", "run_offset"]):
            rows, places, first, stop = own[["row", "place", "first_run", "stop_run"]].to_numpy().T
            tiles.append(Cells(self.store.cache / tile, rows, places, first, stop, offset))
        step = max(1, TILE_VALUES // (runs * features))
        for part in (slice(at, min(at + step, len(ids))) for at in range(0, len(ids), step)):
            yield read_cells([cells for cells in tiles if cells.overlaps(part)], part).values

    def _folders(self, **wanted: str | None) -> list[Path]:
        own = (part for part in self.parts if wanted.items() <= part.items())
        return [self.store.cache / part["folder"] for part in own]


@dataclass(frozen=True)
class Replayed:
    """differences: in the results, beyond rounding.
    roundings: within it, so that the audit repeats but is not identical.
    changes: the inputs that are not as they were.
    """

    differences: list[str]
    roundings: list[str]
    changes: list[str]


def compare(record: Record, measured: Measured, totals: Totals) -> Replayed:
    differences: list[str] = []
    roundings: list[str] = []
    lines = read_table(record.folder.table("explainers"), ["explainer", "engine", "runs"])
    for then in lines.to_pylist():
        name = then["explainer"]
        plan, gap = measured.series[name].planned.plan, _largest_gap(record, measured, then)
        said = f'The attributions of "{name}" differ by up to {gap:.3g}'
        if gap > plan.tolerance:
            differences.append(f"{said}.")
        elif gap:
            was = f"was {then['engine']} and is now {plan.engine}"
            why = was if then["engine"] != plan.engine else "has changed, or took other batches"
            within = f"within the spot check's tolerance of {plan.tolerance:.1e}"
            roundings.append(f"{said}, {within}. The engine {why}.")
    files = [each.folder / "evidence.parquet" for each in measured.extracted]
    again = pa.concat_tables(map(read_table, files))
    rows = _unequal(read_table(record.folder.table("evidence")), again, bool(roundings))
    verdicts = read_table(totals.folder / "verdicts.parquet")
    results = _unequal(read_table(record.folder.table("verdicts")), verdicts, bool(roundings))
    moved = np.any([*rows.values()], axis=0) if rows else np.zeros(len(again), dtype=bool)
    if roundings and rows and (again["margin"].to_numpy()[moved] < _LEVEL).all():
        roundings.append(
            f"In {moved.sum():,} lines of the evidence view two reasons are level, and that "
            "rounding chose between them."
        )
        rows, results = {}, {name: lines for name, lines in results.items() if name == "status"}
    for table, columns in {"evidence": rows, "verdicts": results}.items():
        if columns:
            differences.append(f"The {table} view differs in: {', '.join(columns)}.")
    changes = [*_changed_files(record), *_changed_code(record, measured, bool(differences))]
    return Replayed(differences, roundings, changes)


def _largest_gap(record: Record, measured: Measured, explainer: _Line) -> float:
    start, largest, features = 0, 0.0, len(measured.hypotheses.grouping.columns)
    for then in record.values(explainer["explainer"], explainer["runs"], features):
        part = slice(start, start := start + len(then))
        now = read_block(measured.tiles, explainer["explainer"], "counted", part)
        if now is None or not np.array_equal(np.isnan(now.values), np.isnan(then)):
            return np.inf
        largest = max(largest, float(np.nanmax(np.abs(now.values - then))))
    return largest


def _unequal(then: pa.Table, now: pa.Table, rounded: bool) -> dict[str, Bools]:
    """The lines that differ, in each column that has any. Format 1 lacks some columns."""
    found = {}
    for name in then.column_names[1:]:
        old, new = then[name], now[name]
        if len(old) != len(new):
            found[name] = np.ones(len(new), dtype=bool)
        elif rounded and pa.types.is_floating(old.type):
            found[name] = ~np.isclose(old.to_numpy(), new.to_numpy(), 1e-4, 1e-6, equal_nan=True)
        elif not old.equals(new):
            found[name] = np.array([*map(operator.ne, old.to_pylist(), new.to_pylist())])
    return {name: lines for name, lines in found.items() if lines.any()}


def _changed_files(record: Record) -> Iterator[str]:
    request = DataRequest.of(record.spec, record.home)
    models = {f"{key}.path": model for key, model in record.spec.models.items()}
    for key, then in json.loads(record.audit["sources"]).items():
        source: Any = models[key].path if key in models else request.sources[key]
        if key in models and not is_local(source):
            continue
        try:
            now = _digest(models[key], record.home) if key in models else request.fingerprint(key)
            state = "has changed" if now != then else None
        except (InputError, OSError):
            state = "can no longer be read"
        if state:
            name = source if isinstance(source, str) else "a query"
            yield f"{key} ({name}) {state}. The replay used what the store kept of it."


def _digest(model: ModelOptions, folder: Path) -> str:
    """As an audit takes it, with any weights that are kept in other files."""
    with TemporaryDirectory() as scratch:
        return model_digest(model_path(model, folder, Path(scratch)))


def _changed_code(record: Record, measured: Measured, differs: bool) -> Iterator[str]:
    then, now = json.loads(record.audit["versions"]), measured.versions()
    for library in {**then, **now}:
        # Older records list fewer of our own libraries, but an environment is listed whole.
        if ".environment: " in library or (library in then and library in now):
            was, version = (own.get(library, "absent") for own in (then, now))
            if was != version:
                yield f"{library} was {was} and is now {version}."
    if (model := measured.model) and (source := model.subject.model).opaque:
        code = "The endpoint" if source.options.url else "Code that the model calls"
        code = f"model.python ({source.options.python})" if source.options.python else code
        if model.summary.model_hash != record.audit["model_hash"]:
            yield f"{code} has changed: it predicts differently."
        elif differs:
            yield f"{code} may have changed: the store keeps no code."
    for name, options in record.spec.explainers.items():
        if differs and options.method == "python":
            yield f"explainers.{name}.function may have changed, or may ignore its seed."
