"""Holds the redirect, retry and logging rules that model and webhook requests share."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

import httpx

# The other redirects turn a POST into a GET, which loses what was sent.
REPEATING_REDIRECTS = (307, 308)
MOST_REDIRECTS = 5

_LOGGERS = ("httpx", *(f"httpcore.{part}" for part in ("connection", "http11", "proxy", "socks")))
_unlogged = ContextVar("unlogged", default=False)


def _may_log(_: logging.LogRecord) -> bool:
    return not _unlogged.get()


@contextmanager
def unlogged() -> Iterator[None]:
    """Keeps this thread's requests out of the logs. httpx logs URLs, and httpcore headers."""
    for name in _LOGGERS:
        logging.getLogger(name).addFilter(_may_log)
    before = _unlogged.set(True)
    try:
        yield
    finally:
        _unlogged.reset(before)


def retry_after(response: httpx.Response) -> float | None:
    """Returns the seconds to wait by the Retry-After header, a number or a date, or else None."""
    asked = response.headers.get("Retry-After", "")
    with suppress(ValueError):
        return max(0.0, float(asked))
    with suppress(ValueError, OverflowError):
        date = parsedate_to_datetime(asked)
        wait = date.replace(tzinfo=date.tzinfo or UTC) - datetime.now(UTC)
        return max(0.0, wait.total_seconds())
    return None
