"""Removes things from a store: `forget` removes an audit, and `prune` unused cache folders."""

import json
import re
import shutil
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from woe_lib.errors import InputError
from woe_lib.store.attempts import is_running, pruning_lock, record_faults
from woe_lib.store.damage import DamagedError
from woe_lib.store.files import sync_folder, temporary_name
from woe_lib.store.layout import AUDIT_ID, AuditFolder, Store
from woe_lib.store.log import Signoff, append, appending, read_log
from woe_lib.store.schemas import read_table
from woe_lib.store.signoffs import checked_text

# A store may share its folder with the user's files. These are the names that it gives: to a
# stage's output, a lease or an audit, and to anything while it is written or removed.
_OWN = re.compile(rf"[a-z]+-[0-9a-f]{{32}}|[0-9a-f]{{16}}|{AUDIT_ID}|\..+\.[0-9a-f]{{12}}\.tmp")


def forgettable(store: Store, audit_id: str) -> AuditFolder:
    """Returns the folder of an audit to forget. Raises InputError if the id is unknown.

    A signed audit whose folder was lost is accepted, so that the log can record its removal.
    """
    last = {entry.audit_id: entry.decision for entry in read_log(store).entries}
    signed = last.get(audit_id, "forgotten") != "forgotten"
    return store.located(audit_id) if signed else store.folder(audit_id)


def forget(store: Store, folder: AuditFolder, *, by: str, note: str | None = None) -> None:
    """Removes one attempt, and logs that. Its cache folders stay until the next `prune`."""
    audit_id, by = folder.audit_id, checked_text("by", by)
    note = "" if note is None else checked_text("note", note)
    if is_running(folder):
        raise InputError(f"audit {audit_id} is still running. Stop it, or let it finish.")
    for other in store.folders():
        if not other.completed and is_running(other) and _baseline_of(other) == audit_id:
            raise InputError(
                f"audit {audit_id} is the baseline of audit {other.audit_id}, which is still "
                "running. Stop that, or let it finish."
            )
    with appending(store) as log:
        # The line comes first, so that no kill lets an audit go without one.
        if not any((e.audit_id, e.decision) == (audit_id, "forgotten") for e in log.entries):
            entry = Signoff(
                audit_id=audit_id,
                name=_recorded(folder, "name"),
                signed_at=datetime.now(UTC),
                signed_by=by,
                decision="forgotten",
                note=note,
            )
            append(store, log, entry)
        with pruning_lock(store):
            store.seal(audit_id).unlink(missing_ok=True)
            if folder.path.exists():
                remove(folder.path)


def prune(store: Store, *, dry_run: bool) -> dict[Path, int]:
    """Removes what no completed or running audit uses. Returns the bytes in each such path."""
    if not store.exists:
        return {}
    if not dry_run:
        store.keep_private()
    with pruning_lock(store):
        unused = unused_folders(store)
        sizes = {p: sum(f.stat().st_size for f in p.rglob("*") if f.is_file()) for p in unused}
        for path in () if dry_run else unused:
            remove(path)
    return sizes


def sweep(store: Store) -> None:
    """Removes the working copies that commands left behind when they were killed."""
    # A reader who cannot write to the store leaves them to the next who can.
    with suppress(OSError), pruning_lock(store).acquire(blocking=False):
        for path in store.working_copies():
            owner = AuditFolder(path if path.parent.name == "leases" else path.parent)
            if _OWN.fullmatch(path.name) and not is_running(owner):
                remove(path)


def _recorded(folder: AuditFolder, column: str) -> str | None:
    """Returns a column of an attempt's own record, or None if the record is damaged."""
    if next(record_faults(folder), None):
        return None
    return str(read_table(folder.attempt, [column])[0][0])


def _baseline_of(folder: AuditFolder) -> str | None:
    baseline: str | None = json.loads(_recorded(folder, "spec") or "{}").get("baseline")
    return baseline


def _parts(folder: AuditFolder) -> list[str]:
    try:
        return list(read_table(folder.table("parts"), ["folder"])[0].to_pylist())
    except DamagedError:
        # It claimed every part before using it. Without that list, nothing is safe to remove.
        if not (claimed := folder.claimed()):
            raise
        return claimed


def unused_folders(store: Store) -> list[Path]:
    """Returns the folders that no completed or running audit uses. Hold the pruning lock."""
    used: set[str] = set()
    leftovers = [*store.audits.glob(".*.tmp")]
    folders = store.folders()
    for folder in folders:
        # In this order, an audit that finishes meanwhile is not missed.
        running = is_running(folder)
        if folder.completed:
            used.update(_parts(folder))
        if running or folder.completed or folder.report.exists():
            used.update(folder.claimed())
        if not running:
            leftovers += folder.path.glob(".*.tmp")
    # These were killed before they could record their attempt.
    for path in sorted({*store.audits.glob("[0-9]*-*-*/")} - {folder.path for folder in folders}):
        unborn = AuditFolder(path)
        if not is_running(unborn) and not unborn.uses.exists() and not unborn.attempt.exists():
            leftovers.append(path)
    for lease in store.leases():
        if is_running(lease):
            used.update(lease.claimed())
        else:
            leftovers.append(lease.path)
    # The draft of an output is named .<output>.<random>.tmp
    cached = sorted(store.cache.glob("*"))
    idle = [path for path in cached if path.name.removeprefix(".").split(".")[0] not in used]
    return [path for path in idle + leftovers if path.is_dir() and _OWN.fullmatch(path.name)]


def remove(path: Path) -> None:
    """Renames a folder and then deletes it, so no reader finds half, even after a power cut."""
    hidden = path if path.name.startswith(".") else path.rename(temporary_name(path))
    sync_folder(path.parent)
    shutil.rmtree(hidden)
