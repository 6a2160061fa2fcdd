"""Lets a command find a server that is running on its store.

A server keeps its address in NAME.url and holds the lock NAME.lock. A killed server leaves its
address behind, but the system releases its lock, so only an address with a held lock counts.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from woe_lib.store.access import make_folder
from woe_lib.store.files import replacing


@contextmanager
def announcing(folder: Path, name: str) -> Iterator[Callable[[str], None]]:
    """Reserves `name`, and yields a function that publishes the server's address under it.

    Raises filelock's Timeout if a running server has that name.
    """
    make_folder(folder)
    address = folder / f"{name}.url"

    def publish(url: str) -> None:
        with replacing(address) as draft:
            draft.write_text(url)

    # It waits a moment, since a command that looks for a server tries this lock too.
    with FileLock(address.with_suffix(".lock"), timeout=1):
        for left in [address, *(each for each in folder.glob("*.url") if not _is_held(each))]:
            left.unlink(missing_ok=True)
        try:
            yield publish
        finally:
            with suppress(OSError):
                address.unlink()


def find_server(folder: Path) -> str | None:
    """Returns the address of a running server that is announced in `folder`, if there is one."""
    for address in sorted(folder.glob("*.url")):
        with suppress(OSError):
            if _is_held(address):
                return address.read_text()
    return None


def _is_held(address: Path) -> bool:
    try:
        with FileLock(address.with_suffix(".lock"), blocking=False):
            return False
    except Timeout:
        return True
