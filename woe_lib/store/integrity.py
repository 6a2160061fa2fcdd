"""Checks whether an audit's own files are as they were written."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from woe_lib.store import format_1
from woe_lib.store.attempts import is_running, record_faults
from woe_lib.store.damage import Damage, DamagedError, Fault, of_own_file, unreadable
from woe_lib.store.layout import AuditFolder, Store
from woe_lib.store.manifests import MANIFEST, faults, read_manifest
from woe_lib.store.verified import Verified, distrust


@dataclass
class Survey:
    """A store's attempts, sorted by state.

    whole: the completed audits that are intact, with the names of their files.
    recorded: the others, if the record of their attempt is intact.
    stopped: those that did not complete and are not running.
    """

    whole: dict[AuditFolder, list[str]] = field(default_factory=dict)
    recorded: list[AuditFolder] = field(default_factory=list)
    stopped: list[AuditFolder] = field(default_factory=list)
    damaged: dict[AuditFolder, Damage] = field(default_factory=dict)


def survey(folders: Iterable[AuditFolder], verified: Verified) -> Survey:
    """Returns the attempts sorted by state. Files verified before are read only if they changed."""
    found = Survey()
    for folder in folders:
        # In this order, an audit that finishes meanwhile is never taken for a dead one.
        completed = folder.completed
        stopped = not completed and not is_running(folder)
        fault = None
        if completed or folder.completed:
            results = str(folder.results)
            names = _names(results)
            paths = (f"{results}{os.sep}{name}" for name in names)
            if not (fault := verified.fault(paths, partial(result_faults, folder, quick=True))):
                found.whole[folder] = names
                continue
        elif stopped:
            found.stopped.append(folder)
            fault = lost_results(folder)
        in_record = verified.fault([folder.attempt], partial(record_faults, folder))
        if not folder.path.exists():
            continue
        if not in_record:
            found.recorded.append(folder)
        if fault := fault or in_record:
            found.damaged[folder] = of_own_file(folder.audit_id, fault)
    return found


def require_undamaged(store: Store, folder: AuditFolder) -> None:
    """Reads every table of a completed audit, and raises DamagedError if one is damaged."""
    for fault in result_faults(folder):
        distrust(store.root)
        raise DamagedError(of_own_file(folder.audit_id, fault).message)


def result_faults(folder: AuditFolder, *, quick: bool = False) -> Iterator[Fault]:
    """Yields the faults in a completed audit's tables.

    Format 1 has no checksums, so its tables are decoded, or with `quick` mostly just opened.
    """
    if folder.format == 1:
        for name in format_1.RESULT_TABLES:
            yield from _decoding_faults(folder.table(name), quick and name not in _READ_FOR_ALL)
        return
    manifest = read_manifest(folder.results, folder.audit_id)
    if isinstance(manifest, Fault):
        yield manifest
        return
    tables = {name for name in _names(str(folder.results)) if name.endswith(".parquet")}
    yield from faults(folder.results, folder.audit_id, sorted({*manifest["files"], *tables}))


def lost_results(folder: AuditFolder) -> Fault | None:
    """Returns a fault if an audit has a report, which proves it completed, but no results."""
    lost = folder.report.exists() and not folder.completed
    return Fault(folder.results / MANIFEST, "is missing") if lost else None


# One of these that cannot be decoded would stop every query, not only those that read it.
_READ_FOR_ALL = ("audits", "parts")


def _decoding_faults(path: Path, footer_only: bool) -> Iterator[Fault]:
    try:
        with path.open("rb") as file:
            table = pq.ParquetFile(file)
            for batch in () if footer_only else table.iter_batches(use_threads=False):
                batch.validate(full=True)
    except (pa.ArrowException, OSError, ValueError) as error:
        yield unreadable(path, error)


def _names(folder: str) -> list[str]:
    try:
        return sorted(name for name in os.listdir(folder) if name[0] != ".")  # noqa: PTH208
    except (FileNotFoundError, PermissionError):
        return []
