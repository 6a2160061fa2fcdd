"""Remembers which files passed their checksums, so that connecting need not read them all.

A file is identified by its path, size, inode and change time, and any write changes that time. Disk
corruption changes none of them, so code that finds corruption calls `distrust`.
"""

import hashlib
import os
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from woe_lib.store.access import inherit
from woe_lib.store.damage import Fault

_FILE = "verified.txt"
# The coarsest clock of a file system. Within one tick, a second write would go unseen.
SETTLED_NS = 2_000_000_000
# By store, for a reader with no write access.
_unsaved: defaultdict[Path, set[str]] = defaultdict(set)


class Verified:
    """The stamps of files that have passed their checksums: those `known`, and `new` ones."""

    def __init__(self, known: set[str]) -> None:
        self.known, self.new = known, set[str]()

    def fault(
        self, files: Iterable[str | Path], faults: Callable[[], Iterator[Fault]]
    ) -> Fault | None:
        """Returns the first of `faults()`, or None. Skips the call for files verified already."""
        stamp = stamp_of(files)
        if stamp in self.known:
            return None
        fault = next(faults(), None)
        if stamp and not fault:
            self.new.add(stamp)
        return fault


@contextmanager
def remembering(root: Path) -> Iterator[Verified]:
    """Yields a store's record of verified files, and saves any additions when the block ends."""
    known = set(_unsaved[root])
    with suppress(OSError):
        known.update((root / _FILE).read_text("ascii", "replace").split())
    verified = Verified(known)
    yield verified
    if verified.new:
        try:
            # A torn line matches no file, so this needs neither a lock nor a flush.
            with (root / _FILE).open("a") as file:
                file.write("".join(f"\n{stamp}" for stamp in verified.new))
            inherit(root / _FILE)
        except OSError:
            _unsaved[root] |= verified.new


def distrust(root: Path) -> None:
    """Discards a store's record of verified files, so that all are checked again."""
    _unsaved.pop(root, None)
    with suppress(OSError):
        (root / _FILE).unlink()


def stamp_of(files: Iterable[str | Path]) -> str | None:
    """Returns what identifies these files as they are, or None if one is missing or too new."""
    settled = time.time_ns() - SETTLED_NS
    try:
        found = [(str(file), os.stat(file)) for file in files]  # noqa: PTH116
    except OSError:
        return None
    if not found or any(each.st_ctime_ns > settled for _, each in found):
        return None
    facts = [(path, s.st_size, s.st_ino, s.st_mtime_ns, s.st_ctime_ns) for path, s in found]
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:32]
