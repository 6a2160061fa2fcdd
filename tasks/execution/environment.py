"""Sets the variables, garbage collection and signals under which processes start."""

import gc
import signal
from collections.abc import Iterator
from contextlib import contextmanager

# Parallelism comes from processes. One thread each also keeps sums in one order.
ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)

NO_TELEMETRY = {"DO_NOT_TRACK": "1", "PREFECT_SERVER_ANALYTICS_ENABLED": "false"}


@contextmanager
def starting_up() -> Iterator[None]:
    """Pauses garbage collection, which otherwise takes a quarter of the time of slow imports."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


@contextmanager
def shielded_from_ctrl_c() -> Iterator[None]:
    """Keeps Ctrl-C from this thread, and for good from the processes that it starts in the block.

    A terminal sends Ctrl-C to them all, and one that is still importing would print a traceback.
    """
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
