"""An audit's life in the store: running, then completed or failed."""

import json
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from woe_lib.store.files import file_digests, flush, replacing, temporary_name
from woe_lib.store.layout import FORMAT, MANIFEST, AuditFolder, Store
from woe_lib.store.schemas import write_lines


@dataclass(frozen=True)
class Attempt:
    """`line` holds the columns of `audits` that are known from the start."""

    store: Store
    folder: AuditFolder
    line: dict[str, Any]

    @contextmanager
    def publishing(self) -> Iterator[Path]:
        """Yield a folder for the result tables. One rename then completes the audit."""
        draft = temporary_name(self.folder.results)
        draft.mkdir()
        try:
            yield draft
            manifest = {
                "format": FORMAT,
                "audit_id": self.folder.audit_id,
                "files": file_digests(draft),
            }
            (draft / MANIFEST).write_text(json.dumps(manifest))
            flush(draft)
            flush(self.folder.uses)
            draft.rename(self.folder.results)
        finally:
            shutil.rmtree(draft, ignore_errors=True)

    def _record(self, **changes: Any) -> None:
        with replacing(self.folder.attempt) as draft:
            write_lines(draft, "audits", [{**self.line, **changes}])


@contextmanager
def attempting(store: Store, **line: Any) -> Iterator[Attempt]:
    """Record an attempt, and its failure if the block raises."""
    started = datetime.now(UTC)
    folder = AuditFolder(store.create().audits / f"{started:%Y%m%d-%H%M%S}-{secrets.token_hex(3)}")
    attempt = Attempt(store, folder, {**line, "audit_id": folder.audit_id, "started_at": started})
    store.mark_format()
    folder.path.mkdir()
    # The system releases the lock however the process ends, which is how readers learn of a kill.
    with FileLock(folder.lock):
        attempt._record(status="running")
        try:
            yield attempt
        except BaseException as error:
            # On a full disk this cannot be written. The released lock then tells the same.
            with suppress(OSError):
                reason = str(error) or type(error).__name__
                attempt._record(status="failed", error=reason, finished_at=datetime.now(UTC))
            raise


@contextmanager
def leasing(store: Store) -> Iterator[AuditFolder]:
    """A folder for work that uses the cache but is not an audit. It is removed afterwards."""
    folder = AuditFolder(store.create().root / "leases" / secrets.token_hex(8))
    try:
        with ExitStack() as held:
            with pruning_lock(store):
                folder.path.mkdir(parents=True)
                held.enter_context(FileLock(folder.lock))
            yield folder
    finally:
        shutil.rmtree(folder.path, ignore_errors=True)


def claim(store: Store, folder: AuditFolder, outputs: Iterable[Path]) -> None:
    """Keep these cache folders from `prune`. Call it before looking for them."""
    with pruning_lock(store), folder.uses.open("a") as uses:
        uses.writelines(f"{output.name}\n" for output in outputs)


def is_running(folder: AuditFolder) -> bool:
    if not folder.lock.exists():
        return False
    try:
        with FileLock(folder.lock, blocking=False):
            return False
    except Timeout:
        return True
    except OSError:
        # A reader with no write access cannot try the lock, so it believes the record.
        return True


def pruning_lock(store: Store) -> FileLock:
    return FileLock(store.root / ".prune.lock")
