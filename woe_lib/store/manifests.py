"""Writes and checks a folder's manifest: its files' checksums, and its audit id or cache key."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from woe_lib.hashing import digest, file_digest, file_digests
from woe_lib.store.damage import Fault, unreadable

MANIFEST = "manifest.json"


def write_manifest(draft: Path, key: str, **facts: Any) -> None:
    """Writes the checksums of the files in `draft`, a folder that will be known as `key`."""
    content = {"key": key, **facts, "files": file_digests(draft)}
    (draft / MANIFEST).write_text(json.dumps(content | {"checksum": digest(content)}))


def read_manifest(folder: Path, key: str) -> dict[str, Any] | Fault:
    """Returns a folder's manifest, or a `Fault` if it is damaged or belongs to another key."""
    path = folder / MANIFEST
    try:
        content = dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        return unreadable(path, error)
    if content and all(isinstance(value, str) for value in content.values()):
        # A cache folder of format 1 has the checksums alone.
        return {"files": content}
    if content.pop("checksum", None) != digest(content):
        return Fault(path)
    return content if content["key"] == key else Fault(path, f"belongs to {content['key']}")


def faults(folder: Path, key: str, names: Iterable[str] | None = None) -> Iterator[Fault]:
    """Yields a fault for each named file that fails its checksum. By default all are checked."""
    manifest = read_manifest(folder, key)
    if isinstance(manifest, Fault):
        yield manifest
        return
    written = manifest["files"]
    for name in written if names is None else names:
        try:
            if file_digest(folder / name) != written.get(name):
                yield Fault(folder / name)
        except (OSError, ValueError) as error:
            yield unreadable(folder / name, error)
