"""Runs stages as Prefect task runs. The store is the cache, so Prefect keeps no results."""

import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from copy import copy
from functools import partial
from typing import Any, TypeVar

from prefect import get_client
from prefect.client.schemas.filters import (
    TaskRunFilter,
    TaskRunFilterFlowRunId,
    TaskRunFilterState,
    TaskRunFilterStateType,
)
from prefect.client.schemas.objects import TERMINAL_STATES, State
from prefect.events.worker import EventsWorker
from prefect.exceptions import TerminationSignal
from prefect.logging import get_logger
from prefect.logging.handlers import APILogWorker
from prefect.runtime import flow_run
from prefect.states import Cancelled, Completed, Failed
from prefect.utilities.annotations import quote

from woe_lib.audit.cache.stage import Stage
from woe_lib.errors import InputError
from woe_lib.progress import Progress
from woe_lib.tasks.execution.cancelling import cancel_as_interrupt
from woe_lib.tasks.execution.pool import PoolClosedError
from woe_lib.tasks.execution.session import Executor, Session
from woe_lib.tasks.stages import task_for

ResultT = TypeVar("ResultT")
_PATIENCE_SECONDS = 10
# These lines name no task. The graph shows how each ended, and the run's log how the run did.
get_logger("prefect.task_runs").addFilter(
    lambda record: not str(record.msg).startswith(("Finished in state", "Crash detected!"))
)


class PrefectSession(Session):
    """A `Runner` for use inside a Prefect flow run."""

    def __init__(self, pool: Executor, progress: Progress, cluster: Executor | None = None) -> None:
        super().__init__(pool, progress, cluster)
        self._started: list[str] = []
        # By the id of each result, the state of the task run that gave it.
        self._states: dict[int, tuple[object, State[Any]]] = {}
        self._cached = False
        self._stop: BaseException | None = None

    def mark_cached(self) -> None:
        self._cached = True

    def cancellable(self) -> AbstractContextManager[None]:
        return cancel_as_interrupt()

    def wait_until_recorded(self) -> None:
        """Waits until the server has recorded the end of every task run, or makes no progress.

        It hears of task runs through events, so a server that stopped now would lose the last.
        """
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

    def _run_task(self, stage: Stage[ResultT], after: Sequence[object]) -> ResultT:
        self._started.append(stage.name)
        upstream = list(self._states_of([stage.upstream, *after]))
        # Unless they are quoted, Prefect searches arguments and draws an edge for every object.
        work = quote(partial((own := copy(self))._state_after, stage))
        state = task_for(type(stage))(stage.label, work, upstream, return_state=True)
        if own._stop:
            raise own._stop
        result: ResultT = state.result()
        for part in result if isinstance(result, list) else [result]:
            if not isinstance(part, int | float | None):
                self._states[id(part)] = part, state.model_copy(update={"data": quote(None)})
        return result

    def _state_after(self, stage: Stage[Any]) -> Any:
        """Runs the stage, and returns its result or a state that says more."""
        try:
            result = stage.run(self)
        except InputError as error:
            # If it were raised, it would put a traceback in the run's log.
            return Failed(message=str(error), data=error)
        except (PoolClosedError, KeyboardInterrupt, TerminationSignal) as stop:
            self._stop = stop
            return Cancelled(message="The run ended first.")
        return Completed(name="Cached", data=result) if self._cached else result

    def _states_of(self, value: object) -> Iterator[State[Any]]:
        """Yields the state of each earlier task whose result is `value`, or is listed in it."""
        if id(value) in self._states:
            yield self._states[id(value)][1]
        elif isinstance(value, list | dict):
            for item in value.values() if isinstance(value, dict) else value:
                yield from self._states_of(item)


def drain() -> None:
    """Flushes this process's events and logs. Later ones connect anew, to the API then in use."""
    # Under a running event loop, as in a notebook, `drain_all` would return without waiting.
    with ThreadPoolExecutor(1) as thread:
        for worker in (EventsWorker, APILogWorker):
            thread.submit(worker.drain_all, timeout=_PATIENCE_SECONDS, at_exit=False).result()
