"""Sets the environment variables and garbage collection under which libraries are imported."""

import gc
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
