"""Sends a stage to a machine that cannot see the store, and computes it there.

Every path into the cache that a stage's arguments hold, and every folder of the user's code,
travels as a parcel of files. The stage is unpickled with those paths pointing to the unpacked
parcels.
"""

import io
import os
import pickle
import threading
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from woe_lib.audit.cache.stage import CachedStage
from woe_lib.errors import InputError
from woe_lib.hashing import digest
from woe_lib.models.installed import versions, versions_of
from woe_lib.models.sources import UserCode
from woe_lib.store.manifests import MANIFEST
from woe_lib.tasks.execution.pool import Pool

Need = Path | UserCode
Files = dict[str, bytes]


def pack(stage: CachedStage[Any], cache: Path) -> tuple[bytes, dict[str, Need]]:
    """Returns the pickled stage, and the files that it needs, keyed by their placeholders."""
    needs: dict[str, Need] = {}

    class Packer(pickle.Pickler):
        def persistent_id(self, obj: Any) -> str | None:
            if isinstance(obj, UserCode) or (isinstance(obj, Path) and obj.is_relative_to(cache)):
                needs[name := digest(str(obj))[:32]] = obj
                return name
            return None

    ours = versions_of(("woe-audit", *stage.shared_libraries))
    Packer(packed := io.BytesIO()).dump((stage, ours))
    return packed.getvalue(), needs


def parcel_of(need: Need) -> bytes:
    """Returns a cache path's files, or a folder of the user's code, pickled for sending."""
    if isinstance(need, UserCode):
        return pickle.dumps((need, _read_code(need.folder)))
    return pickle.dumps((need.name, _read_files(need.parent, need)))


def perform(visit: str, packed: bytes, parcels: dict[str, bytes]) -> Files:
    """Computes a stage on a Dask worker, in a child process, and returns the files it made.

    Raises InputError if the worker's library versions differ from the sender's.
    """
    with _LOCK:
        if visit not in _VISITS:
            _VISITS[visit] = _Visit()
        own = _VISITS[visit]
        stage, theirs = own.unpack(packed, parcels)
    for library, wanted in theirs.items():
        if wanted and (found := versions().get(library, "none")) != wanted:
            raise InputError(
                f"--dask: a worker has {library} {found}, and this machine has {wanted}. Install "
                "the same versions, or the values could differ."
            )
    # Two explainers can ask for the same tile at once.
    with TemporaryDirectory(dir=own.folder) as apart:
        own.pool.execute(stage, output := Path(apart, stage.folder_name))
        # The store writes its own manifest.
        (output / MANIFEST).unlink()
        return _read_files(output, output)


def leave(visit: str) -> None:
    """Stops an audit's processes on a Dask worker, and removes its data and its model."""
    with _LOCK:
        if own := _VISITS.pop(visit, None):
            own.pool.close()
            own.scratch.cleanup()


def write_files(folder: Path, files: Files) -> None:
    """Writes each file's content at its relative path under `folder`."""
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


class _Visit:
    """What a Dask worker keeps for one audit."""

    def __init__(self) -> None:
        from distributed import get_worker

        self.scratch = TemporaryDirectory(prefix="woe-")
        self.folder = Path(self.scratch.name)
        self.pool = Pool(get_worker().state.nthreads)
        self._unpacked: dict[str, Need] = {}

    def unpack(
        self, packed: bytes, parcels: dict[str, bytes]
    ) -> tuple[CachedStage[Any], dict[str, str]]:
        for name in parcels.keys() - self._unpacked.keys():
            self._unpacked[name] = self._place(self.folder / name, *pickle.loads(parcels[name]))
        unpacked = self._unpacked

        class Unpacker(pickle.Unpickler):
            def persistent_load(self, name: str) -> Need:
                return unpacked[name]

        stage, theirs = Unpacker(io.BytesIO(packed)).load()
        return stage, theirs

    def _place(self, folder: Path, need: str | UserCode, files: Files) -> Need:
        # Where the user's folder is shared after all, its code can also open the files beside it.
        if isinstance(need, UserCode) and need.folder.is_dir() and _read_code(need.folder) == files:
            return need
        folder.mkdir()
        write_files(folder, files)
        return UserCode(folder) if isinstance(need, UserCode) else folder / need


_VISITS: dict[str, _Visit] = {}
_LOCK = threading.Lock()


def _read_files(root: Path, path: Path) -> Files:
    found = (file for file in (path, *path.rglob("*")) if file.is_file())
    return {file.relative_to(root).as_posix(): file.read_bytes() for file in found}


def _read_code(root: Path) -> Files:
    return {file.relative_to(root).as_posix(): file.read_bytes() for file in _modules(root)}


def _modules(root: Path) -> Iterator[Path]:
    """Yields the Python files that are importable from a folder, except environments and stores."""
    for folder, below, names in os.walk(root):
        marks = ("pyvenv.cfg", "conda-meta", "format.json")
        below[:] = [
            name
            for name in below
            if name.isidentifier() and not any(Path(folder, name, m).exists() for m in marks)
        ]
        yield from (Path(folder, name) for name in names if name.endswith(".py"))
