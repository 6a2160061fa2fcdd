"""Defines where things are in a store.

    format.json              The newest format in the store.
    audits/ID/
        attempt.parquet      The audit's line of `audits` while it runs, or after it fails.
        running.lock         Held by the audit's process. The system frees it on a kill.
        uses.txt             The cache folders that it asked for, which `woe prune` keeps.
        results/             Its tables and their manifest. One rename completes the audit.
        results-rewritten/   Stands in for those during an erasure.
        report.html          The report, beside its checksum.
    cache/STAGE-KEY/         One stage's output and its manifest.
    cache/kept-KEY/          What an erasure left of such a folder. No new audit reuses it.
    signoffs/                The log, and its head.
    seals/ID.parquet         A salted hash of each person's lines in a signed audit.
    leases/ID/               The lock, claims and scratch files of work that is not an audit.
    verified.txt             Which files were found whole. It can be removed at any time.
    prefect/, alerts/, web/  The store's servers, and the alerts that were sent or are waiting.
    demo/, paper/            The specs and data that those commands write.

A name that starts with a dot and ends in `.tmp` is being written or removed. Files are synced
before the rename that publishes them, and their folder after it.
"""

import json
import logging
import os
import re
import stat
from collections.abc import Container
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Self

from woe_lib.errors import InputError
from woe_lib.store.access import close, make_folder, storing
from woe_lib.store.files import sync_folder
from woe_lib.store.manifests import MANIFEST

FORMAT = 2
# All that a store keeps in its folder. The rest of a folder that it shares is the user's.
_OWN = re.compile(
    r"audits|cache|leases|signoffs(-.+)?|seals|prefect|alerts|web|demo|paper|format.json|verified.txt"
)
_log = logging.getLogger(__name__)
AUDIT_ID = r"\d{8}-\d{6}-[0-9a-f]{6}"


@dataclass(frozen=True)
class Store:
    """The folder that keeps the audits, the cache and the sign-off log."""

    root: Path

    @classmethod
    def open(cls, folder: str | os.PathLike[str] | None = None) -> Self:
        """Returns the store at `folder`, else $WOE_STORE, else ./woe-store. Writes nothing."""
        root = Path(folder or os.environ.get("WOE_STORE") or "woe-store").expanduser().absolute()
        if root.exists() and not root.is_dir():
            raise InputError(f"the store {root} is a file. Give a folder.")
        store = cls(root)
        if store.exists:
            store._check_format()
        return store

    @property
    def exists(self) -> bool:
        return self._format_file.exists()

    def create(self) -> Self:
        """Creates the store if it is not there yet, and returns it."""
        try:
            self.root.mkdir(0o700, parents=True, exist_ok=True)
            self.keep_private()
            make_folder(self.audits)
            make_folder(self.cache)
        except (PermissionError, NotADirectoryError, FileExistsError) as error:
            raise InputError(
                f"the store {self.root} cannot be written ({error.strerror}). Give another --store."
            ) from error
        if not self.exists:
            self.mark_format()
            sync_folder(self.root.parent)
        return self

    def keep_private(self) -> None:
        """Closes the store to other users of the machine, and logs that. Call it before a write."""
        if not self.root.stat().st_mode & stat.S_IRWXO:
            return
        entries = [*self.root.glob("[!.]*")]
        own = [entry for entry in entries if _OWN.fullmatch(entry.name)]
        try:
            closed = [close(path) for path in (*own, *([self.root] if own == entries else []))]
        except PermissionError:
            _log.warning(
                "The store %s is open to all users, and only its owner can close it.", self.root
            )
            return
        if self.exists and any(closed):
            _log.warning(
                "The store %s was open to all users of this machine, and is now closed. "
                "To share it, let its folder's group write there.",
                self.root,
            )

    def mark_format(self) -> None:
        """Records the current format, so that an earlier release refuses what it cannot read."""
        if not self.exists or self._check_format() < FORMAT:
            with storing(self._format_file) as draft:
                draft.write_text(json.dumps({"format": FORMAT}) + "\n")

    @cached_property
    def audits(self) -> Path:
        return self.root / "audits"

    @property
    def cache(self) -> Path:
        return self.root / "cache"

    @property
    def signoffs(self) -> Path:
        return self.root / "signoffs"

    def seal(self, audit_id: str) -> Path:
        """Returns the file with the seal of a signed audit."""
        return self.root / "seals" / f"{audit_id}.parquet"

    def names(self) -> list[str]:
        """Returns the names in the folder of audits that are not hidden, in order."""
        try:
            return sorted(name for name in os.listdir(self.audits) if name[0] != ".")  # noqa: PTH208
        except (FileNotFoundError, NotADirectoryError, PermissionError):
            return []

    def folders(self, but: Container[str] = ()) -> list["AuditFolder"]:
        """Returns the folder of every attempt, in order of id, `but` those with these ids."""
        names = (name for name in self.names() if name not in but and re.fullmatch(AUDIT_ID, name))
        return [folder for folder in map(self.located, names) if folder.exists]

    def leases(self) -> list["AuditFolder"]:
        """Returns the temporary folders of work that uses the cache but is not an audit."""
        return [AuditFolder(path) for path in sorted(self.root.glob("leases/*"))]

    def working_copies(self) -> list[Path]:
        """Returns the folders that hold a command's own copies of data, in use or left behind."""
        return [*self.root.glob("leases/*"), *self.audits.glob("*/.scratch.*.tmp")]

    def folder(self, audit_id: str) -> "AuditFolder":
        """Returns the attempt with an id that a user gave. Raises InputError if there is none."""
        if re.fullmatch(AUDIT_ID, audit_id) and (folder := self.located(audit_id)).exists:
            return folder
        raise InputError(
            f'the store {self.root} has no audit "{audit_id}". '
            'List them with: woe sql "select audit_id, name, status from audits"'
        )

    def located(self, audit_id: str) -> "AuditFolder":
        """Returns an attempt's folder without any check, for an id that the store itself gave."""
        return AuditFolder(self.audits / audit_id)

    @property
    def _format_file(self) -> Path:
        return self.root / "format.json"

    def _check_format(self) -> int:
        try:
            found = int(json.loads(self._format_file.read_bytes())["format"])
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(
                f"{self._format_file} is damaged. Restore it from a backup."
            ) from error
        if found > FORMAT:
            raise InputError(
                f"the store {self.root} has format {found}, and this version of woe-audit reads "
                f"formats up to {FORMAT}. Upgrade woe-audit."
            )
        return found


@dataclass(frozen=True)
class AuditFolder:
    """The paths inside the folder of one attempt at an audit, or of one lease."""

    path: Path

    @property
    def audit_id(self) -> str:
        return self.path.name

    @property
    def started_at(self) -> datetime:
        """When the attempt started, to the second, as its id records it."""
        return datetime.strptime(self.audit_id[:15], "%Y%m%d-%H%M%S").replace(tzinfo=UTC)

    @property
    def exists(self) -> bool:
        return self.completed or self.attempt.exists()

    @property
    def attempt(self) -> Path:
        return self.path / "attempt.parquet"

    @property
    def lock(self) -> Path:
        return self.path / "running.lock"

    @property
    def uses(self) -> Path:
        """The file that lists the cache folders that it has claimed."""
        return self.path / "uses.txt"

    def claimed(self) -> list[str]:
        """Returns the names of the cache folders that it has claimed."""
        return self.uses.read_text("utf-8", "replace").split() if self.uses.exists() else []

    @cached_property
    def results(self) -> Path:
        """The folder of its tables, which is `rewritten` for as long as that exists."""
        return self.rewritten if self.rewritten.is_dir() else self.path / "results"

    @property
    def rewritten(self) -> Path:
        """Where an erasure puts the new tables, until the old ones have gone."""
        return self.path / "results-rewritten"

    @property
    def report(self) -> Path:
        return self.path / "report.html"

    @property
    def report_checksum(self) -> Path:
        return self.path / "report.sha256"

    @property
    def completed(self) -> bool:
        return self.results.is_dir()

    @property
    def format(self) -> int:
        """The store format in which a completed audit was written."""
        # Two signs, so that an audit that lost its manifest does not pass for one that had none.
        signs = (self.results / MANIFEST, self.table("tile_rows"))
        return FORMAT if any(sign.exists() for sign in signs) else 1

    def table(self, name: str) -> Path:
        return self.results / f"{name}.parquet"
