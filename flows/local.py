"""Running the stages on this machine with no Prefect server."""

from collections.abc import Iterator
from contextlib import contextmanager

from woe_lib.audit.jobs import Progress, Runner
from woe_lib.flows.progress import TerminalProgress
from woe_lib.tasks.execution.pool import LocalRunner, Pool, default_workers


@contextmanager
def local_runner(workers: int | None) -> Iterator[tuple[Runner, Progress]]:
    with Pool(workers or default_workers()) as pool, TerminalProgress() as progress:
        yield LocalRunner(pool), progress
