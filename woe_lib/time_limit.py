"""Ends a worker process whose model hangs.

The system's own alarm does it, since native code that hangs lets no Python run. Whoever started
the worker sees which signal ended it. Outside a worker there is no limit.
"""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_SECONDS: ContextVar[float | None] = ContextVar("seconds", default=None)


@contextmanager
def model_timeout(seconds: float | None) -> Iterator[None]:
    """Sets the time-out of each `time_limit` block inside. None means no time-out."""
    token = _SECONDS.set(seconds)
    try:
        yield
    finally:
        _SECONDS.reset(token)


@contextmanager
def time_limit() -> Iterator[None]:
    """Applies the time-out to one call of the user's code. A nested call restarts the clock."""
    if (seconds := _SECONDS.get()) is None or not hasattr(signal, "setitimer"):
        yield
        return
    outer, _ = signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, outer)
