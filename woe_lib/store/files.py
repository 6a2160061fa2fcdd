"""Writes files atomically, so that a crash leaves either the old content or the new."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def temporary_name(path: Path) -> Path:
    """Returns a unique hidden path beside `path`, which no reader's pattern matches."""
    return path.with_name(f".{path.name}.{uuid.uuid4().hex[:12]}.tmp")


def link_or_copy(source: Path, target: Path) -> None:
    """Gives a file that never changes a second path. A link needs no room, and no long sync."""
    try:
        os.link(source, target)
    except OSError:
        shutil.copyfile(source, target)


def flush(path: Path) -> None:
    """Syncs a file, or all that is in a folder, to disk. Call it before renaming into place."""
    for each in [path, *path.rglob("*")]:
        if each.is_file():
            with each.open("rb+") as file:
                os.fsync(file.fileno())
        elif each.is_dir():
            sync_folder(each)


def sync_folder(folder: Path) -> None:
    """Syncs a folder's entries to disk. Until then, a power cut can undo a rename in it."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a temporary path that atomically replaces `path` if the block succeeds."""
    temporary = temporary_name(path)
    try:
        yield temporary
        flush(temporary)
        temporary.replace(path)
        sync_folder(path.parent)
    finally:
        temporary.unlink(missing_ok=True)
