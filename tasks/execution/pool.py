"""Executing steps on this machine: a pool of processes, and the retrying of transient failures."""

import errno
import logging
import os
import signal
import threading
import time
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor, as_completed
from contextvars import copy_context
from functools import partial
from importlib import import_module
from typing import Any, Self, TypeVar

from joblib import cpu_count
from joblib.externals.loky import ProcessPoolExecutor, process_executor

from woe_lib.audit.jobs import ResultT, Step, produce
from woe_lib.store.cache import is_whole
from woe_lib.tasks.execution.environment import ONE_THREAD, starting_up

RETRY_DELAYS = (1, 5)
_MOST_DEFAULT_WORKERS = 8
_LEAK_BYTES = 2 * 2**30
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS)
_BAD_PATH = (PermissionError, FileNotFoundError, NotADirectoryError, IsADirectoryError)

StepT = TypeVar("StepT")

_log = logging.getLogger(__name__)


def default_workers() -> int:
    return int(min(cpu_count(), _MOST_DEFAULT_WORKERS))


def is_transient(error: object) -> bool:
    """Whether the same step may succeed if it is tried again."""
    return isinstance(error, OSError) and not (
        isinstance(error, _BAD_PATH) or error.errno in _NO_ROOM
    )


def perform(step: Step, execute: Callable[[Step], None] = produce) -> bool:
    """Make the step's output unless it is whole. Returns whether it was."""
    if is_whole(step.output):
        return True
    for delay in RETRY_DELAYS:
        try:
            execute(step)
            return False
        except Exception as error:
            if not is_transient(error):
                raise
            _log.warning("Retrying %s in %d s: %s", step.job.label, delay, error)
            time.sleep(delay)
    execute(step)
    return False


def perform_all(
    steps: Sequence[StepT],
    do: Callable[[StepT], ResultT],
    finished: Callable[[StepT], None],
    width: int,
) -> list[ResultT]:
    """Do `width` steps at a time, on threads that wait for the workers. Stop at the first error."""
    threads = ThreadPoolExecutor(width)
    try:
        futures = {threads.submit(copy_context().run, do, step): step for step in steps}
        for future in as_completed(futures):
            future.result()
            finished(futures[future])
        return [future.result() for future in futures]
    finally:
        threads.shutdown(wait=False, cancel_futures=True)


class Pool:
    """Processes that start on first use, are replaced when one dies, and end with their parent."""

    def __init__(self, workers: int) -> None:
        self.workers = workers
        self._executor: Any = None
        self._closed = False
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Stop the workers now, even in the middle of a step."""
        with self._lock:
            self._closed = True
            if self._executor is not None:
                self._executor.shutdown(kill_workers=True)

    def warm(self) -> None:
        """Start the workers on their slow imports, without waiting for them."""
        for _ in range(self.workers):
            self._current().submit(_import_libraries)

    def execute(self, step: Step) -> None:
        executor = self._current()
        try:
            executor.submit(produce, step).result()
        except BrokenExecutor as error:
            with self._lock:
                if self._executor is executor:
                    self._executor = None
            raise ChildProcessError(
                f'A worker died during "{step.job.label}". If memory ran out, use fewer --workers'
            ) from error

    def _current(self) -> Any:
        with self._lock:
            if self._closed:
                raise RuntimeError("The workers were stopped.")
            if self._executor is None:
                self._executor = ProcessPoolExecutor(
                    self.workers, initializer=_start_worker, initargs=(os.getpid(),), env=ONE_THREAD
                )
            return self._executor


def _start_worker(parent: int) -> None:
    from tqdm import tqdm

    def end_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=end_with_parent, daemon=True).start()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # Whatever a model prints must not mix with the results on standard output.
    os.dup2(2, 1)
    # tqdm's own lock is a named semaphore, which a stopped worker would be reported to have leaked.
    tqdm.set_lock(threading.RLock())
    # loky replaces a worker that has grown by 300 MB, which our libraries and caches alone can do.
    process_executor._MAX_MEMORY_LEAK_SIZE = _LEAK_BYTES


def _import_libraries() -> None:
    with starting_up(), warnings.catch_warnings(action="ignore"):
        for name in ("woe_lib.tasks.pipeline", "great_expectations", "sklearn.ensemble", "shap"):
            import_module(name)


class LocalRunner:
    """Runs steps with no server: in this process for one worker, else in the pool."""

    def __init__(self, pool: Pool) -> None:
        self._pool = pool

    @property
    def workers(self) -> int:
        return self._pool.workers

    def call(self, stage: str, function: Callable[..., ResultT], *arguments: Any) -> ResultT:
        return function(*arguments)

    def run(self, steps: Sequence[Step], finished: Callable[[Step], None]) -> list[bool]:
        if self.workers == 1:
            cached = []
            for step in steps:
                cached.append(perform(step))
                finished(step)
            return cached
        do = partial(perform, execute=self._pool.execute)
        return perform_all(steps, do, finished, self.workers)
