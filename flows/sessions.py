"""Opening the session that a flow works in, with Prefect or without."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

from woe_lib.flows.progress import TerminalProgress
from woe_lib.tasks.execution.cluster import Cluster
from woe_lib.tasks.execution.pool import Pool
from woe_lib.tasks.execution.progress import Progress

if TYPE_CHECKING:
    from woe_lib.tasks.execution.session import Session

# Not flow parameters, which would put them on the run form.
_MACHINES: ContextVar[tuple[Pool, Cluster | None] | None] = ContextVar("machines", default=None)


@contextmanager
def working_on(workers: int | None, cluster: Cluster | None = None) -> Iterator[Pool]:
    """Have the sessions that open in this block share one pool, and explain on `cluster`."""
    with Pool(workers) as pool:
        token = _MACHINES.set((pool, cluster))
        try:
            yield pool
        finally:
            _MACHINES.reset(token)


@contextmanager
def open_session() -> Iterator["Session"]:
    """Inside a flow run its tasks are task runs. Anywhere else they are plain calls."""
    from prefect.runtime import deployment, flow_run

    from woe_lib.tasks.execution.session import Session

    with ExitStack() as stack:
        pool, cluster = _MACHINES.get() or (stack.enter_context(Pool()), None)
        # Deployed runs share a terminal, where Prefect's log already shows each task.
        shared = flow_run.id and deployment.id
        terminal = Progress() if shared else stack.enter_context(TerminalProgress())
        if not flow_run.id:
            yield Session(pool, terminal, cluster)
            return
        from woe_lib.flows.serving.run_progress import RunProgress
        from woe_lib.tasks.execution.prefect_session import PrefectSession

        session = PrefectSession(pool, progress := RunProgress(terminal), cluster)
        stack.callback(session.wait_until_recorded)
        # After an error, closing the pool is what ends the other tasks.
        stack.push(lambda error, *_: pool.close() if error else None)
        yield session
        progress.finish()
