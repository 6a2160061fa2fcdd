"""The runner and the progress of a flow run."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar

from prefect.runtime import deployment

from woe_lib.audit.jobs import Progress, Runner
from woe_lib.flows.progress import TerminalProgress
from woe_lib.flows.serving.artifacts import RunProgress
from woe_lib.tasks.execution.cluster import Cluster
from woe_lib.tasks.execution.pool import Pool, default_workers
from woe_lib.tasks.prefect_runner import PrefectRunner

# Not flow parameters, which would put them on the run form.
_MACHINES: ContextVar[tuple[Pool, Cluster | None] | None] = ContextVar("machines", default=None)


@contextmanager
def working_on(pool: Pool, cluster: Cluster | None) -> Iterator[None]:
    """Have the flows that run in this block use these. The caller closes them."""
    token = _MACHINES.set((pool, cluster))
    try:
        yield
    finally:
        _MACHINES.reset(token)


@contextmanager
def flow_runner(workers: int | None = None) -> Iterator[tuple[Runner, Progress]]:
    """What `local_runner` gives, but each step is a Prefect task. Use it inside a flow."""
    lent = _MACHINES.get()
    pool, cluster = lent or (Pool(workers or default_workers()), None)
    here = PrefectRunner(pool)
    with ExitStack() as stack:
        stack.callback(here.wait_until_recorded)
        # A lent pool may serve another flow. After an error, closing it is what ends the steps.
        stack.push(lambda error, *_: pool.close() if error or not lent else None)
        runner = stack.enter_context(here.explaining_on(cluster)) if cluster else here
        # Deployed runs share a terminal, where Prefect's log already shows each task.
        terminal = Progress() if deployment.id else stack.enter_context(TerminalProgress())
        progress = RunProgress(terminal)
        yield runner, progress
        progress.finish()
