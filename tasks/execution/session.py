"""The session in which a flow calls its tasks: the cache, the workers and the progress."""

import logging
import shutil
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from contextvars import copy_context
from copy import copy
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, Protocol, Self, TypeVar

from prefect import Task

from woe_lib.audit.cache.stage import Job
from woe_lib.store.attempts import claim
from woe_lib.store.cache import is_whole
from woe_lib.store.files import temporary_name
from woe_lib.store.layout import AuditFolder, Store
from woe_lib.tasks.execution import retries
from woe_lib.tasks.execution.progress import Progress

ItemT = TypeVar("ItemT")
ResultT = TypeVar("ResultT")
Inputs = ParamSpec("Inputs")
_log = logging.getLogger(__name__)


class Executor(Protocol):
    workers: int

    def execute(self, job: Job[Any], output: Path) -> None: ...


class Session:
    """Calls tasks as plain functions, with no server. Explaining goes to `cluster`, if any."""

    cache: Path
    _holder: tuple[Store, AuditFolder]
    fresh: str
    """Differs in each piece of work, for the keys of what may not be reused by the next."""

    epoch: str
    """The same for an audit that did not finish and for its rerun, which may resume from it."""
    made: set[str]
    """The names of the cache folders that it had to compute."""

    def __init__(self, pool: Executor, progress: Progress, cluster: Executor | None = None) -> None:
        self.pool, self.explainers, self.progress = pool, cluster or pool, progress

    def working_in(
        self, store: Store, folder: AuditFolder, cache: Path | None = None, epoch: str | None = None
    ) -> Self:
        """For one audit or lease, whose `folder` keeps what it uses from being pruned."""
        own = copy(self)
        own.cache, own.fresh, own.made = cache or store.cache, uuid.uuid4().hex, set()
        own.epoch, own._holder = epoch or own.fresh, (store, folder)
        return own

    def silent(self) -> Self:
        own = copy(self)
        own.progress = Progress()
        return own

    def run(
        self,
        task: "Task[Concatenate[Session, Inputs], ResultT]",
        *inputs: Inputs.args,
        **named: Inputs.kwargs,
    ) -> ResultT:
        self.progress.start(str(task.description), 1)
        result: ResultT = self._call(task, inputs, named)
        self.progress.advance(1)
        return result

    def map(
        self,
        task: "Task[..., ResultT]",
        calls: Sequence[tuple[Any, ...]],
        sizes: Sequence[int] | None = None,
    ) -> list[ResultT]:
        """Run a task once for each tuple of inputs. `sizes` are their shares of the progress."""
        sizes = sizes or [1] * len(calls)
        if calls:
            self.progress.start(str(task.description), sum(sizes))
        # A cluster's workers each have their next job at hand.
        width = self.pool.workers if self.explainers is self.pool else 2 * self.explainers.workers
        return in_threads(
            range(len(calls)),
            lambda at: self._call(task, calls[at], {}),
            width,
            finished=lambda at: self.progress.advance(sizes[at]),
        )

    def make(self, job: Job[ResultT], on: Executor | None = None) -> ResultT:
        """In a task: the job's result, from the cache if it is whole there."""
        output = self.cache / job.name
        self.claim([output])
        if is_whole(output):
            return self.cached(job.read(output))
        (on or self.pool).execute(job, output)
        self.made.add(job.name)
        return job.read(output)

    def cached(self, result: ResultT) -> ResultT:
        """In a task: what it returns when it had nothing to compute."""
        return result

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """An empty folder that workers can see. If a kill leaves it, `woe prune` removes it."""
        (folder := temporary_name(self._holder[1].path / "scratch")).mkdir()
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def claim(self, outputs: Iterable[Path]) -> None:
        claim(*self._holder, outputs)

    def _call(self, task: "Task[..., Any]", inputs: tuple[Any, ...], named: dict[str, Any]) -> Any:
        for delay in retries.RETRY_DELAYS[: task.retries]:
            try:
                return task.fn(self, *inputs, **named)
            except Exception as error:
                if not retries.is_transient(error):
                    raise
                _log.warning("Retrying %s in %d s: %s", task.name, delay, error)
                time.sleep(delay)
        return task.fn(self, *inputs, **named)


def in_threads(
    items: Iterable[ItemT],
    do: Callable[[ItemT], ResultT],
    width: int,
    finished: Callable[[ItemT], None] = lambda _: None,
) -> list[ResultT]:
    """Do `width` items at a time, on threads that wait for workers. Stop at the first error."""
    threads = ThreadPoolExecutor(width)
    try:
        futures = {threads.submit(copy_context().run, do, item): item for item in items}
        for future in as_completed(futures):
            future.result()
            finished(futures[future])
        return [future.result() for future in futures]
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
