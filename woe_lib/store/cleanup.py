"""The two ways in which anything leaves a store."""

import re
import shutil
from pathlib import Path

from woe_lib.errors import InputError
from woe_lib.store.attempts import is_running, pruning_lock
from woe_lib.store.files import temporary_name
from woe_lib.store.layout import AuditFolder, Store
from woe_lib.store.schemas import read_table

# A store may share its folder with the user's files. These are the names that it gives: to a
# stage's output or a lease, and to anything while it is written or removed.
_OWN = re.compile(r"[a-z]+-[0-9a-f]{32}|[0-9a-f]{16}|\..+\.[0-9a-f]{12}\.tmp")


def forget(folder: AuditFolder) -> None:
    """Remove one attempt. What it used stays in the cache until the next `prune`."""
    if is_running(folder):
        raise InputError(f"audit {folder.audit_id} is still running. Stop it, or let it finish.")
    _remove(folder.path)


def prune(store: Store, *, dry_run: bool) -> dict[Path, int]:
    """Remove what no finished or running audit uses. Returns the bytes in each path."""
    if not store.exists:
        return {}
    with pruning_lock(store):
        unused = _unused(store)
        sizes = {p: sum(f.stat().st_size for f in p.rglob("*") if f.is_file()) for p in unused}
        for path in () if dry_run else unused:
            _remove(path)
    return sizes


def user_of(store: Store, output: str) -> str:
    """The id of an audit that reads this cache folder."""
    users = (f.audit_id for f in store.folders() if f.completed and output in _parts(f))
    return next(users, "AUDIT_ID")


def _parts(folder: AuditFolder) -> list[str]:
    return list(read_table(folder.table("parts"), ["folder"])["folder"].to_pylist())


def _unused(store: Store) -> list[Path]:
    used: set[str] = set()
    leftovers = [*store.audits.glob(".*.tmp")]
    for folder in store.folders():
        # In this order, an audit that finishes meanwhile is not missed.
        running = is_running(folder)
        if folder.completed:
            used.update(_parts(folder))
        if (running or folder.completed) and folder.uses.exists():
            used.update(folder.uses.read_text().split())
        if not running:
            leftovers += folder.path.glob(".*.tmp")
    for lease in store.leases():
        if is_running(lease):
            used.update(lease.uses.read_text().split() if lease.uses.exists() else ())
        else:
            leftovers.append(lease.path)
    # The draft of an output is named .<output>.<random>.tmp
    cached = sorted(store.cache.iterdir())
    idle = [path for path in cached if path.name.removeprefix(".").split(".")[0] not in used]
    return [path for path in idle + leftovers if path.is_dir() and _OWN.fullmatch(path.name)]


def _remove(path: Path) -> None:
    """Rename first, so that a reader finds all of it or none."""
    shutil.rmtree(path.rename(temporary_name(path)))
