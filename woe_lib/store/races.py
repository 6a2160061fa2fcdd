"""Lets a reader, which takes no lock, try again when another process removes an audit."""

from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from woe_lib.store.damage import DamagedError
from woe_lib.store.layout import Store

ResultT = TypeVar("ResultT")


def retry_if_audit_deleted(store: Store, read: Callable[[], ResultT]) -> ResultT:
    """Returns `read()`, and repeats the call if it failed while an audit was removed or rewritten.

    It is also repeated once if it was the first to find some damage, since the history then
    leaves that audit out.
    """
    met_damage = False
    while True:
        before = _listing(store)
        try:
            return read()
        except Exception as error:
            if before <= _listing(store):
                if met_damage or not isinstance(error, DamagedError):
                    raise
                met_damage = True


def _listing(store: Store) -> set[object]:
    """Returns each attempt's folder, and the identity of each folder of results."""
    found: set[object] = set(store.audits.glob("[!.]*"))
    for results in store.audits.glob("[!.]*/results*"):
        with suppress(FileNotFoundError):
            found.add((results, results.stat().st_ino))
    return found
