"""Records an attempt at an audit as running, and then as completed, failed or cancelled."""

import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from filelock import FileLock, Timeout

from woe_lib.hashing import digest, file_digest
from woe_lib.store.access import inherit, lock, make_folder, storing
from woe_lib.store.damage import Fault, unreadable
from woe_lib.store.files import flush, sync_folder, temporary_name
from woe_lib.store.layout import FORMAT, AuditFolder, Store
from woe_lib.store.log import read_log
from woe_lib.store.manifests import write_manifest
from woe_lib.store.schemas import table_in_schema

_CHECKSUM = b"woe_checksum"

_KILLED = "Its process was told to end, as by `kill` or a time limit, before the audit finished."


@dataclass(frozen=True)
class Attempt:
    """An audit in progress. `line` holds the columns of `audits` that are known from the start."""

    store: Store
    folder: AuditFolder
    line: dict[str, Any]

    @contextmanager
    def publishing(self) -> Iterator[Path]:
        """Yields a folder for the result tables. One rename then completes the audit."""
        draft = temporary_name(self.folder.results)
        draft.mkdir()
        try:
            yield draft
            last_signoff = read_log(self.store).head
            write_manifest(draft, self.folder.audit_id, format=FORMAT, signoffs=last_signoff)
            inherit(draft)
            flush(draft)
            flush(self.folder.uses)
            draft.rename(self.folder.results)
            sync_folder(self.folder.path)
        finally:
            shutil.rmtree(draft, ignore_errors=True)

    def write_report(self, page: str) -> None:
        """Saves the HTML report, and its checksum beside it."""
        with storing(self.folder.report) as draft:
            draft.write_text(page, "utf-8")
            with storing(self.folder.report_checksum) as checksum:
                checksum.write_text(f"{file_digest(draft)}  {self.folder.report.name}\n")

    def record(self, **changes: Any) -> None:
        """Writes the attempt's record. Its checksum is inside, so one rename replaces both."""
        line = {key: [value] for key, value in (self.line | changes).items()}
        table = table_in_schema("audits", line, 1)
        table = table.replace_schema_metadata({_CHECKSUM: digest(table.to_pylist())})
        with storing(self.folder.attempt) as draft, draft.open("wb") as file:
            pq.write_table(table, file, compression="zstd", write_statistics=False)


@contextmanager
def attempting(store: Store, **line: Any) -> Iterator[Attempt]:
    """Yields a new attempt, recorded as running, and records how it ended if the block raises.

    A KeyboardInterrupt is a cancel. That is somebody's decision, so it leaves no error.
    """
    started = datetime.now(UTC)
    folder = AuditFolder(store.create().audits / f"{started:%Y%m%d-%H%M%S}-{secrets.token_hex(3)}")
    known = {"audit_id": folder.audit_id, "started_at": started}
    attempt = Attempt(store, folder, line | known | {"as_of": line.get("as_of") or started.date()})
    store.mark_format()
    with _holding(store, folder):
        sync_folder(store.audits)
        attempt.record(status="running")
        try:
            yield attempt
        except BaseException as error:
            # On a full disk this cannot be written. The released lock then tells the same.
            with suppress(OSError):
                reason = reason_for(error)
                status = "failed" if reason else "cancelled"
                attempt.record(status=status, error=reason, finished_at=datetime.now(UTC))
            raise


def reason_for(error: BaseException) -> str | None:
    """Returns why an audit that raised this failed, or None if it was cancelled."""
    if isinstance(error, Exception):
        return str(error) or type(error).__name__
    return None if isinstance(error, KeyboardInterrupt) else _KILLED


@contextmanager
def leasing(store: Store) -> Iterator[AuditFolder]:
    """Yields a lease: a temporary folder for work that uses the cache but is not an audit."""
    folder = AuditFolder(store.create().root / "leases" / secrets.token_hex(8))
    try:
        with _holding(store, folder):
            yield folder
    finally:
        shutil.rmtree(folder.path, ignore_errors=True)


@contextmanager
def _holding(store: Store, folder: AuditFolder) -> Iterator[None]:
    """Creates a folder and holds its lock. A kill releases the lock, which tells readers of it."""
    with ExitStack() as held:
        with pruning_lock(store):
            make_folder(folder.path)
            held.enter_context(lock(folder.lock))
        yield


def record_faults(folder: AuditFolder) -> Iterator[Fault]:
    """Yields any fault in the file that records an attempt. In format 1 it has no checksum."""
    try:
        with folder.attempt.open("rb") as file:
            table = pq.ParquetFile(file).read(use_threads=False)
        (line,), written = table.to_pylist(), (table.schema.metadata or {}).get(_CHECKSUM)
        own = line["audit_id"] == folder.audit_id
        if not own or ((written or "as_of" in line) and written != digest([line]).encode()):
            yield Fault(folder.attempt)
    except (pa.ArrowException, OSError, ValueError, KeyError, OverflowError) as error:
        yield unreadable(folder.attempt, error)


def report_faults(folder: AuditFolder) -> Iterator[Fault]:
    """Yields any fault in the HTML report. It may be absent, and in format 1 has no checksum."""
    if folder.report.exists() and folder.report_checksum.exists():
        try:
            if folder.report_checksum.read_bytes()[:64] != file_digest(folder.report).encode():
                yield Fault(folder.report)
        except OSError as error:
            yield unreadable(folder.report, error)


def claim(store: Store, folder: AuditFolder, outputs: Iterable[Path]) -> None:
    """Protects these cache folders from `prune`. Call it before checking whether they exist."""
    with pruning_lock(store), folder.uses.open("a") as uses:
        uses.writelines(f"{output.name}\n" for output in outputs)
    inherit(folder.uses)


def is_running(folder: AuditFolder) -> bool:
    """Returns whether a live process holds the lock of an attempt or a lease."""
    if not folder.lock.exists():
        return False
    try:
        with lock(folder.lock).acquire(blocking=False):
            return False
    except Timeout:
        return True
    except FileNotFoundError:
        return False
    except OSError:
        # A reader with no write access cannot try the lock, so it believes the record.
        return True


def pruning_lock(store: Store) -> FileLock:
    """Returns the lock that keeps pruning apart from the creation of attempts and claims."""
    return lock(store.root / ".prune.lock")
