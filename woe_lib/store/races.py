"""Lets a reader, which takes no lock, try again when another process removes an audit."""

import os
from collections.abc import Callable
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
    """Returns each attempt's id, and the identity of each folder of results.

    Every page of the app takes this, for thousands of audits, so it makes no `Path`.
    """
    found: set[object] = set()
    for name in store.names():
        found.add(name)
        for results in ("results", "results-rewritten"):
            try:
                found.add((name, results, os.stat(f"{store.audits}/{name}/{results}").st_ino))  # noqa: PTH116
            except OSError:
                continue
    return found
