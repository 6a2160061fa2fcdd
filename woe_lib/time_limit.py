"""Ending a worker process whose model hangs.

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
    """Give each `time_limit` inside this many seconds."""
    token = _SECONDS.set(seconds)
    try:
        yield
    finally:
        _SECONDS.reset(token)


@contextmanager
def time_limit() -> Iterator[None]:
    """Around one call of the user's code. Inside another call, the clock starts again."""
    if (seconds := _SECONDS.get()) is None or not hasattr(signal, "setitimer"):
        yield
        return
    outer, _ = signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, outer)
