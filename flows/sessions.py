"""Opens the session that a flow works in, with Prefect or without."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from importlib import import_module

from woe_lib.flows.progress import TerminalProgress
from woe_lib.progress import Progress
from woe_lib.tasks.execution.cluster import Cluster
from woe_lib.tasks.execution.pool import Pool
from woe_lib.tasks.execution.session import Session

# Not flow parameters, which would put them on the run form.
_MACHINES: ContextVar[tuple[Pool, Cluster | None] | None] = ContextVar("machines", default=None)


@contextmanager
def working_on(workers: int | None, cluster: Cluster | None = None) -> Iterator[Pool]:
    """Yields a pool that all sessions opened in the block share. They explain on any `cluster`."""
    with Pool(workers) as pool:
        token = _MACHINES.set((pool, cluster))
        try:
            yield pool
        finally:
            _MACHINES.reset(token)


@contextmanager
def open_session() -> Iterator[Session]:
    """Yields a session whose stages are Prefect tasks inside a flow run, and plain calls if not."""
    with ExitStack() as stack:
        pool, cluster = _MACHINES.get() or (stack.enter_context(Pool()), None)
        if not _in_a_flow_run():
            yield Session(pool, stack.enter_context(TerminalProgress()), cluster)
            return
        from prefect.runtime import deployment

        # Deployed runs share a terminal, where Prefect's log already shows each task.
        terminal = Progress() if deployment.id else stack.enter_context(TerminalProgress())
        from woe_lib.flows.serving.run_progress import RunProgress
        from woe_lib.tasks.execution.cancelling import ending_as_cancelled
        from woe_lib.tasks.execution.prefect_session import PrefectSession

        stack.enter_context(ending_as_cancelled())
        session = PrefectSession(pool, progress := RunProgress(terminal), cluster)
        stack.callback(session.wait_until_recorded)
        # After an error, closing the pool is what ends the other tasks.
        stack.push(lambda error, *_: pool.close() if error else None)
        yield session
        progress.finish()


def _in_a_flow_run() -> bool:
    """Returns whether a flow is running, without importing Prefect, which takes seconds."""
    return "prefect" in sys.modules and bool(import_module("prefect.runtime.flow_run").id)
