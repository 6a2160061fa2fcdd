"""Runs a flow's stages: it holds the cache, the workers and the progress display."""

import logging
import shutil
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import copy_context
from copy import copy
from pathlib import Path
from typing import Any, Protocol, Self, TypeVar

from tenacity import (
    RetryCallState,
    Retrying,
    retry_if_exception,
    stop_after_attempt,
    wait_chain,
    wait_fixed,
    wait_none,
)

from woe_lib.audit.cache.stage import CachedStage, Stage, produce
from woe_lib.models.sources import Caller
from woe_lib.progress import Progress
from woe_lib.store.access import make_folder
from woe_lib.store.attempts import claim
from woe_lib.store.cache import checksums_match
from woe_lib.store.files import temporary_name
from woe_lib.store.layout import AuditFolder, Store
from woe_lib.tasks.execution import retries

ItemT = TypeVar("ItemT")
ResultT = TypeVar("ResultT")
_log = logging.getLogger(__name__)


class Executor(Protocol):
    """Computes cached stages, in processes on this machine or on a cluster."""

    workers: int

    def execute(self, stage: CachedStage[Any], output: Path) -> None:
        """Makes the folder `output`, or raises what the stage raised."""


class InProcess:
    """An `Executor` that computes each stage in this process, one at a time."""

    workers = 1

    def execute(self, stage: CachedStage[Any], output: Path) -> None:
        produce(output, stage)


class Session:
    """A `Runner` that calls stages directly, with no server. Call `working_in` before using it.

    Stages that explain go to `cluster` if there is one, and all others to `pool`.
    """

    cache: Path
    caller: Caller
    _owner: tuple[Store, AuditFolder]
    _computed: set[str]

    def __init__(self, pool: Executor, progress: Progress, cluster: Executor | None = None) -> None:
        self.pool, self._explaining, self.progress = pool, cluster or pool, progress

    def working_in(
        self,
        store: Store,
        folder: AuditFolder,
        cache: Path | None = None,
        resume_id: str | None = None,
    ) -> Self:
        """Returns a session for one audit or lease, whose `folder` lists what it uses."""
        own, nonce = copy(self), uuid.uuid4().hex
        own.cache, own._owner, own._computed = cache or store.cache, (store, folder), set()
        own.caller = Caller(nonce, resume_id or nonce, self._explaining.workers)
        return own

    def silent(self) -> Self:
        """Returns the same session with no progress display."""
        own = copy(self)
        own.progress = Progress()
        return own

    def cancellable(self) -> AbstractContextManager[None]:
        """Returns a block in which any cancel is raised as a KeyboardInterrupt, as Ctrl-C is."""
        return nullcontext()

    def run(self, stage: Stage[ResultT], after: Sequence[object] = ()) -> ResultT:
        self.progress.start(stage.title, 1)
        result = self._run_task(stage, after)
        self.progress.advance(1)
        return result

    def map(
        self,
        stages: Sequence[Stage[ResultT]],
        sizes: Sequence[int] | None = None,
        after: Sequence[object] = (),
    ) -> list[ResultT]:
        sizes = sizes or [1] * len(stages)
        if stages:
            self.progress.start(stages[0].title, sum(sizes))
        # Twice as many for a cluster, so that each of its workers has its next stage at hand.
        on_cluster = self._explaining is not self.pool
        return in_threads(
            range(len(stages)),
            lambda at: self._run_task(stages[at], after),
            2 * self._explaining.workers if on_cluster else self.pool.workers,
            finished=lambda at: self.progress.advance(sizes[at]),
        )

    def compute(self, stage: CachedStage[ResultT]) -> ResultT:
        output = self.cache / stage.folder_name
        self.claim([output])
        if checksums_match(output):
            self.mark_cached()
        else:
            (self._explaining if stage.explains else self.pool).execute(stage, output)
            self._computed.add(output.name)
        return stage.read(output)

    def mark_cached(self) -> None:
        """Does nothing, since only Prefect shows which tasks were cached."""

    def was_computed(self, folder: Path) -> bool:
        return folder.name in self._computed

    def claim(self, folders: Iterable[Path]) -> None:
        claim(*self._owner, folders)

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        # If a kill leaves it behind, the next command removes it.
        folder = make_folder(temporary_name(self._owner[1].path / "scratch"))
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def _run_task(self, stage: Stage[ResultT], after: Sequence[object]) -> ResultT:
        def log(state: RetryCallState) -> None:
            error = state.outcome and state.outcome.exception()
            _log.warning("Retrying %s in %d s: %s", stage.name, state.upcoming_sleep, error)

        retrying = Retrying(
            retry=retry_if_exception(retries.is_transient),
            stop=stop_after_attempt(1 + len(retries.RETRY_DELAYS)),
            wait=wait_chain(*map(wait_fixed, retries.RETRY_DELAYS), wait_none()),
            before_sleep=log,
            reraise=True,
        )
        return retrying(stage.run, self)


def in_threads(
    items: Iterable[ItemT],
    do: Callable[[ItemT], ResultT],
    width: int,
    finished: Callable[[ItemT], None] = lambda _: None,
) -> list[ResultT]:
    """Returns `do(item)` for each item, in order, on `width` threads. Stops at the first error."""
    threads = ThreadPoolExecutor(width)
    try:
        futures = {threads.submit(copy_context().run, do, item): item for item in items}
        for future in as_completed(futures):
            future.result()
            finished(futures[future])
        return [future.result() for future in futures]
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
