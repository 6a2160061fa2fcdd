"""Executing steps as Prefect tasks. The store is the cache, so Prefect keeps no results."""

import asyncio
import socket
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any
from urllib.parse import urlsplit

from prefect import Task, get_client
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.filters import (
    TaskRunFilter,
    TaskRunFilterFlowRunId,
    TaskRunFilterState,
    TaskRunFilterStateType,
)
from prefect.client.schemas.objects import TERMINAL_STATES, State
from prefect.events.worker import EventsWorker
from prefect.logging.handlers import APILogWorker
from prefect.runtime import flow_run
from prefect.settings import get_current_settings
from prefect.states import Completed, Failed

from woe_lib.audit.jobs import ResultT, Runner, Step, produce
from woe_lib.errors import InputError
from woe_lib.store.cache import is_whole
from woe_lib.tasks.execution.cluster import Cluster, ClusterRunner
from woe_lib.tasks.execution.pool import RETRY_DELAYS, Pool, is_transient, perform_all

_PATIENCE_SECONDS = 10
_LOOPBACK = ("127.0.0.1", "localhost", "::1", "0.0.0.0", None)


class PrefectRunner:
    """Each step is a task run on a thread, which hands the work to the pool. Use it in a flow."""

    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._started: list[str] = []

    @property
    def workers(self) -> int:
        return self._pool.workers

    def call(self, stage: str, function: Callable[..., ResultT], *arguments: Any) -> ResultT:
        self._started.append(stage)
        result: ResultT = _task(stage, stage, partial(function, *arguments))()
        return result

    def run(self, steps: Sequence[Step], finished: Callable[[Step], None]) -> list[bool]:
        return perform_all(steps, self._perform, finished, self.workers)

    @contextmanager
    def explaining_on(self, cluster: Cluster) -> Iterator[Runner]:
        """With the explain tasks on Dask's workers, through prefect-dask."""
        from prefect_dask.task_runners import DaskTaskRunner

        def perform_there(step: Step) -> bool:
            if is_whole(step.output):
                return self._perform(step)
            self._started.append(step.job.label)
            task = _step_task(step, produce)
            return _was_cached(cluster.result(lambda: tasks.submit(task, {}).wrapped_future))

        if not _workers_reach_api(cluster):
            # A server on loopback cannot hear from other machines. The task runs then stay here,
            # and only their work goes to the cluster.
            yield ClusterRunner(self, cluster.workers, partial(self._perform, on=cluster))
            return
        with DaskTaskRunner(address=cluster.client.scheduler.address) as tasks:
            # It connects on first use, which must not be on several threads at once.
            client = tasks.client
            try:
                yield ClusterRunner(self, cluster.workers, perform_there)
            finally:
                if client.status == "running":
                    client.run(_drain_dask_worker, on_error="ignore")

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

    def _perform(self, step: Step, on: Cluster | None = None) -> bool:
        self._started.append(step.job.label)
        return _was_cached(_step_task(step, (on or self._pool).execute)(return_state=True))


def drain() -> None:
    """Send this process's last events and logs. Later ones connect anew, to the API of the time."""
    # Under a running event loop, as in a notebook, `drain_all` would return without waiting.
    with ThreadPoolExecutor(1) as thread:
        for worker in (EventsWorker, APILogWorker):
            thread.submit(worker.drain_all, timeout=_PATIENCE_SECONDS, at_exit=False).result()


async def _drain_dask_worker() -> None:
    await asyncio.to_thread(drain)


def _workers_reach_api(cluster: Cluster) -> bool:
    if urlsplit(get_current_settings().api.url or "").hostname not in _LOOPBACK:
        return True
    return set(cluster.client.run(socket.gethostname).values()) == {socket.gethostname()}


def _step_task(step: Step, execute: Callable[[Step], None]) -> Task[[], Any]:
    def make() -> State[Any] | None:
        if is_whole(step.output):
            return Completed(name="Cached")
        try:
            execute(step)
        except InputError as error:
            # Raised, it would put a traceback in the run's log.
            return Failed(message=str(error), data=error)
        return None

    return _task(step.job.stage, step.job.label, make).with_options(
        retries=len(RETRY_DELAYS),
        retry_delay_seconds=list(RETRY_DELAYS),
        retry_condition_fn=lambda task, run, state: is_transient(state.data),
    )


def _was_cached(state: State[Any]) -> bool:
    """Raises what the task raised."""
    if not state.is_completed():
        state.result()
    return state.name == "Cached"


def _task(stage: str, label: str, work: Callable[[], Any]) -> Task[[], Any]:
    """With no parameters, since Prefect would search and copy every object in them."""
    return Task(
        lambda: work(),
        name=stage,
        # A function, since text would be read as a format string.
        task_run_name=lambda: label,
        cache_policy=NO_CACHE,
        persist_result=False,
        retries=0,
    )
