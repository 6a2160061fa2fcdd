"""Keeps a store closed to other users of the machine, and open to the group that shares it.

All that is written takes its permissions from its folder, whatever the process's umask.
"""

import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from woe_lib.store.files import replacing


def close(path: Path) -> bool:
    """Closes a file or folder that is open to all users, and returns whether it was.

    A group that may write there keeps its access, since that is how a team shares a store.
    """
    mode = stat.S_IMODE(path.stat().st_mode)
    if is_open := bool(mode & stat.S_IRWXO):
        path.chmod(_closed(mode))
    return is_open


def inherit(path: Path) -> None:
    """Gives a file, or a folder with all that is in it, the permissions of the folder above."""
    mode = _closed(path.parent.stat().st_mode)
    for each in (path, *path.rglob("*")):
        # A teammate's file has them already, and some file systems have no permissions.
        with suppress(PermissionError, FileNotFoundError):
            each.chmod(mode if each.is_dir() else mode & 0o666)


def make_folder(path: Path) -> Path:
    """Makes a folder in the store, with any that are missing above it, and returns it."""
    if not path.is_dir():
        make_folder(path.parent)
        path.mkdir(0o700, exist_ok=True)
        inherit(path)
    return path


@contextmanager
def storing(path: Path) -> Iterator[Path]:
    """Yields a temporary path that atomically replaces a file of the store."""
    with replacing(path) as draft:
        yield draft
        inherit(draft)


def lock(path: Path) -> FileLock:
    """Returns a lock that all who may write to its folder can take."""
    return FileLock(path, mode=_closed(path.parent.stat().st_mode) & 0o666)


def _closed(mode: int) -> int:
    only_a_reader = mode & stat.S_IRWXO and not mode & stat.S_IWGRP
    return mode & (0o700 if only_a_reader else 0o2770)
