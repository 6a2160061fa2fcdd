"""Lets a reader, which takes no lock, try again when another process removes an audit."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from woe_lib.store.damage import DamagedError
from woe_lib.store.layout import Store

ResultT = TypeVar("ResultT")


def retry_if_audit_deleted(store: Store, read: Callable[[], ResultT]) -> ResultT:
    """Returns `read()`, and repeats the call if it failed while an audit was being forgotten.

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


def _listing(store: Store) -> set[Path]:
    return set(store.audits.glob("[!.]*"))
