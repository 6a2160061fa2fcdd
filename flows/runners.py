"""The runner and the progress of a flow run."""

from collections.abc import Iterator
from contextlib import contextmanager

from woe_lib.flows.progress import TerminalProgress
from woe_lib.tasks.jobs import Progress, Runner
from woe_lib.tasks.prefect_runner import PrefectRunner
from woe_lib.tasks.workers import Pool, default_workers


@contextmanager
def flow_runner(workers: int | None = None) -> Iterator[tuple[Runner, Progress]]:
    """What `local_runner` gives, but each step is a Prefect task. Use it inside a flow."""
    runner = PrefectRunner(pool := Pool(workers or default_workers()))
    try:
        with pool, TerminalProgress() as progress:
            yield runner, progress
    finally:
        runner.wait_until_recorded()
