"""Calling tasks as task runs. The store is the cache, so Prefect keeps no results."""

import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar, cast

from prefect import Task, get_client
from prefect.client.schemas.filters import (
    TaskRunFilter,
    TaskRunFilterFlowRunId,
    TaskRunFilterState,
    TaskRunFilterStateType,
)
from prefect.client.schemas.objects import TERMINAL_STATES, State
from prefect.events.worker import EventsWorker
from prefect.logging import get_logger
from prefect.logging.handlers import APILogWorker
from prefect.runtime import flow_run, task_run
from prefect.states import Cancelled, Completed, Failed
from prefect.utilities.annotations import quote

from woe_lib.audit.cache.stage import Job
from woe_lib.errors import InputError
from woe_lib.tasks.execution.pool import Stopped
from woe_lib.tasks.execution.progress import Progress
from woe_lib.tasks.execution.session import Executor, Session

ResultT = TypeVar("ResultT")
_PATIENCE_SECONDS = 10
_STOPPED: set[str] = set()
get_logger("prefect.task_runs").addFilter(
    lambda record: getattr(record, "task_run_id", None) not in _STOPPED
)


class PrefectSession(Session):
    """Use it in a flow. A task returns a state where that says more, and callers get its data."""

    def __init__(self, pool: Executor, progress: Progress, cluster: Executor | None = None) -> None:
        super().__init__(pool, progress, cluster)
        self._started: list[str] = []
        self._made: dict[int, State[Any]] = {}

    def make(self, job: Job[ResultT], on: Executor | None = None) -> ResultT:
        try:
            return super().make(job, on)
        except InputError as error:
            # Raised, it would put a traceback in the run's log.
            return cast(ResultT, Failed(message=str(error), data=error))
        except Stopped:
            # Prefect logs every ending but Completed as an error, and this task made none.
            _STOPPED.add(task_run.id)
            return cast(ResultT, Cancelled(message="The run ended first."))

    def cached(self, result: ResultT) -> ResultT:
        return cast(ResultT, Completed(name="Cached", data=result))

    def wait_until_recorded(self) -> None:
        """The server hears of task runs by events. One that stopped now would lose the last."""
        final = TaskRunFilter(
            flow_run_id=TaskRunFilterFlowRunId(any_=[flow_run.id]),
            state=TaskRunFilterState(type=TaskRunFilterStateType(any_=list(TERMINAL_STATES))),
        )
        query = {"task_runs": final.model_dump(mode="json")}
        recorded, since = 0, time.monotonic()
        with get_client(sync_client=True) as client:
            while time.monotonic() - since < _PATIENCE_SECONDS:
                count = client.request("POST", "/task_runs/count", json=query).json()
                if count >= len(self._started):
                    return
                if count > recorded:
                    recorded, since = count, time.monotonic()
                time.sleep(0.2)

    def _call(self, task: Task[..., Any], inputs: tuple[Any, ...], named: dict[str, Any]) -> Any:
        self._started.append(task.name)
        linked = {name: self._linked(value) for name, value in named.items()}
        state = task(self, *map(self._linked, inputs), **linked, return_state=True)
        result = state.result()
        for part in result if isinstance(result, list) else [result]:
            self._made[id(part)] = state.model_copy(update={"data": quote(part)})
        return result

    def _linked(self, value: Any) -> Any:
        """An earlier task's result goes in as its state, which draws the edge.

        All data is quoted, or Prefect would search it and draw an edge for every object in it.
        """
        if isinstance(value, list):
            return [self._linked(item) for item in value]
        if isinstance(value, dict):
            return {key: self._linked(item) for key, item in value.items()}
        return self._made.get(id(value)) or quote(value)


def drain() -> None:
    """Send this process's last events and logs. Later ones connect anew, to the API of the time."""
    # Under a running event loop, as in a notebook, `drain_all` would return without waiting.
    with ThreadPoolExecutor(1) as thread:
        for worker in (EventsWorker, APILogWorker):
            thread.submit(worker.drain_all, timeout=_PATIENCE_SECONDS, at_exit=False).result()
