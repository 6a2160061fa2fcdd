"""Computes stages in worker processes on this machine."""

import os
import pickle
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, Self

from joblib import cpu_count

from woe_lib.audit.cache.stage import CachedStage, produce
from woe_lib.errors import InputError
from woe_lib.tasks.execution.environment import ONE_THREAD, shielded_from_ctrl_c

_MOST_DEFAULT_WORKERS = 8
_SLOW_IMPORTS = ("woe_lib.audit.stages.explain", "sklearn.ensemble", "shap")


class PoolClosedError(Exception):
    """The pool was closed, since its audit was cancelled or another stage failed."""


class Pool:
    """Processes that start on first use, are replaced when one dies, and end with their parent."""

    def __init__(self, workers: int | None = None) -> None:
        self.workers = workers or int(min(cpu_count(), _MOST_DEFAULT_WORKERS))
        self._places = threading.Semaphore(self.workers)
        self._lock = threading.Lock()
        self._idle: list[_Worker] = []
        self._busy: set[_Worker] = set()
        self._closed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Stops the workers now, even in the middle of a stage."""
        with self._lock:
            self._closed = True
            for worker in (*self._idle, *self._busy):
                worker.stop()

    def warm(self) -> None:
        """Starts the workers on their slow imports, without waiting for them."""
        with self._lock:
            while not self._closed and (count := len(self._idle) + len(self._busy)) < self.workers:
                # The first worker is the one that validates the data.
                first = () if count else ("great_expectations",)
                self._idle.insert(0, _Worker(*_SLOW_IMPORTS, *first))

    def execute(self, stage: CachedStage[Any], output: Path) -> None:
        """Computes a stage in a worker and writes the folder `output`, or raises its error."""
        with self._places:
            worker = self._take()
            try:
                error = worker.call(partial(produce, output, stage))
            except (EOFError, BrokenPipeError, pickle.UnpicklingError):
                error = PoolClosedError() if self._closed else _death(stage, worker.stop())
            except BaseException:
                worker.stop()
                raise
            finally:
                with self._lock:
                    self._busy.remove(worker)
                    if worker.alive:
                        self._idle.append(worker)
        if error:
            raise error

    def _take(self) -> "_Worker":
        with self._lock:
            if self._closed:
                raise PoolClosedError
            self._busy.add(worker := self._idle.pop() if self._idle else _Worker())
        # Where there is one stage to do, the others will soon be needed.
        self.warm()
        return worker


class _Worker:
    def __init__(self, *preload: str) -> None:
        module = "woe_lib.tasks.execution.worker"
        with shielded_from_ctrl_c():
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", module, str(os.getpid()), *preload],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=os.environ | ONE_THREAD,
            )
        self._send(sys.path)

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def call(self, function: partial[None]) -> Exception | None:
        self._send((str(Path.cwd()), os.environ | ONE_THREAD, pickle.dumps(function)))
        assert self._process.stdout is not None
        error: Exception | None = pickle.load(self._process.stdout)
        return error

    def stop(self) -> int:
        """Kills the process, and returns its exit code."""
        self._process.kill()
        assert self._process.stdin is not None
        with suppress(OSError, ValueError):
            self._process.stdin.close()
        return self._process.wait()

    def _send(self, message: object) -> None:
        assert self._process.stdin is not None
        pickle.dump(message, self._process.stdin)
        self._process.stdin.flush()


def _death(stage: CachedStage[Any], code: int) -> Exception:
    if stage.timeout and code == -getattr(signal, "SIGALRM", 0):
        return InputError(
            f"model.timeout is {stage.timeout:g} s, and the model took longer during "
            f'"{stage.label}". '
            "Raise it, or find out why the model hangs."
        )
    how = f"exit code {code}" if code >= 0 else signal.strsignal(-code)
    return ChildProcessError(
        f'A worker died during "{stage.label}" ({how}). If memory ran out, use fewer --workers. '
        "Otherwise the model may have crashed"
    )
