"""Where things are in a store.

format.json
cache/<stage>-<hash>/     stage outputs, shared between audits
audits/<id>/
    attempt.parquet       its line of the `audits` view while it runs, or after it fails
    running.lock          held by the audit's process
    uses.txt              the cache folders that it has asked for
    results/*.parquet     appears in one rename when the audit completes
    results/manifest.json the audit's format and a hash of each table. Format 1 has none
    report.html
leases/<id>/              running.lock, uses.txt and scratch files of a running `tune` or `replay`
prefect/, alerts/         the store's Prefect server, and alerts sent or waiting
"""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from woe_lib.errors import InputError
from woe_lib.store.files import replacing

FORMAT = 2
MANIFEST = "manifest.json"


@dataclass(frozen=True)
class Store:
    root: Path

    @classmethod
    def open(cls, folder: str | os.PathLike[str] | None = None) -> Self:
        """The store at `folder`, else $WOE_STORE, else ./woe-store. Writes nothing."""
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
        """Make the store if it is not there yet."""
        try:
            self.audits.mkdir(parents=True, exist_ok=True)
            self.cache.mkdir(exist_ok=True)
        except (PermissionError, NotADirectoryError, FileExistsError) as error:
            raise InputError(
                f"the store {self.root} cannot be written ({error.strerror}). Give another --store."
            ) from error
        if not self.exists:
            self.mark_format()
        return self

    def mark_format(self) -> None:
        """Before an audit is written, so that an earlier release refuses what it cannot read."""
        if not self.exists or self._check_format() < FORMAT:
            with replacing(self._format_file) as draft:
                draft.write_text(json.dumps({"format": FORMAT}) + "\n")

    @property
    def audits(self) -> Path:
        return self.root / "audits"

    @property
    def cache(self) -> Path:
        return self.root / "cache"

    def folders(self) -> list["AuditFolder"]:
        """Every attempt, in order of id."""
        found = (AuditFolder(path) for path in sorted(self.audits.glob("[!.]*")))
        return [folder for folder in found if folder.completed or folder.attempt.exists()]

    def leases(self) -> list["AuditFolder"]:
        return [AuditFolder(path) for path in sorted(self.root.glob("leases/*"))]

    def folder(self, audit_id: str) -> "AuditFolder":
        """The attempt with this id. The id is looked up, never joined to a path."""
        for folder in self.folders():
            if folder.audit_id == audit_id:
                return folder
        raise InputError(
            f'the store {self.root} has no audit "{audit_id}". '
            'List them with: woe sql "select audit_id, name, status from audits"'
        )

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
    path: Path

    @property
    def audit_id(self) -> str:
        return self.path.name

    @property
    def attempt(self) -> Path:
        return self.path / "attempt.parquet"

    @property
    def lock(self) -> Path:
        return self.path / "running.lock"

    @property
    def uses(self) -> Path:
        return self.path / "uses.txt"

    @property
    def results(self) -> Path:
        return self.path / "results"

    @property
    def report(self) -> Path:
        return self.path / "report.html"

    @property
    def completed(self) -> bool:
        return self.results.is_dir()

    @property
    def format(self) -> int:
        """Of a completed audit. Earlier formats are read where they lie."""
        return FORMAT if (self.results / MANIFEST).exists() else 1

    def table(self, name: str) -> Path:
        return self.results / f"{name}.parquet"
