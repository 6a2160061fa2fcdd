"""Starts a worker process in the model's Python, calls it, and makes sure that it ends."""

import os
import signal
import socket
import subprocess
import tempfile
import threading
import weakref
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, ClassVar

from woe_lib.errors import InputError
from woe_lib.models.environment.resolve import Environment, variables
from woe_lib.models.environment.worker import wire

_SCRIPT = Path(__file__).with_name("worker") / "__main__.py"
_SHOWN_BYTES, _SHOWN_LINES = 2_000, 15
_KEPT_BYTES = 2**20
_SOCKET_BYTES = 2**22
# Importing libraries and loading a model are not what a short `timeout` is meant to limit.
_LEAST_SECONDS_TO_LOAD = 600


class WorkerStoppedError(InputError):
    """The worker died, or was ended for taking too long."""


class WorkerRaisedError(Exception):
    """The worker raised an exception. It is raised here as a subclass with the original's name."""


class Worker:
    """Runs one model in a process. After that has stopped, the next call starts another.

    opened: the process's answer to the request `open`, whose arguments are `opening`.
    """

    def __init__(self, environment: Environment, timeout: float, *opening: Any) -> None:
        self.environment = environment
        self._timeout, self._opening = timeout, opening
        self._lock = threading.Lock()
        self.opened: dict[str, Any] = self._start()

    def call(self, request: str, *arguments: Any) -> Any:
        """Returns the result of the method named `request` of the process's `ModelSession`."""
        with self._lock:
            if not self.close.alive:
                self._start()
            return self._exchange(request, arguments, self._timeout)

    def _start(self) -> Any:
        self._output = tempfile.TemporaryFile()  # noqa: SIM115
        self._channel, theirs = socket.socketpair()
        with theirs:
            for end in (self._channel, theirs):
                end.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _SOCKET_BYTES)
            self._process = subprocess.Popen(
                [
                    self.environment.python,
                    "-u",
                    "-X",
                    "faulthandler",
                    _SCRIPT,
                    str(theirs.fileno()),
                ],
                stdin=subprocess.PIPE,
                stdout=self._output,
                stderr=self._output,
                pass_fds=[theirs.fileno()],
                env=variables(self.environment.python),
                start_new_session=True,
            )
        self.close = weakref.finalize(self, _end, self._process, self._channel, self._output)
        return self._open()

    def _open(self) -> Any:
        try:
            return self._exchange("open", self._opening, max(self._timeout, _LEAST_SECONDS_TO_LOAD))
        except BaseException:
            self.close()
            raise

    def _exchange(self, request: str, arguments: tuple[Any, ...], seconds: float) -> Any:
        if self._output.tell() > _KEPT_BYTES:
            self._output.seek(0)
            self._output.truncate()
        self._channel.settimeout(seconds)
        try:
            wire.send(self._channel, (request, arguments))
            kinds, answer = wire.receive(self._channel)
        except TimeoutError:
            raise self._stopped(
                f"gave no answer in {seconds:,g} s and was stopped",
                "If it only needs longer, raise `model.timeout`.",
            ) from None
        except (EOFError, ConnectionError):
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(5)
            raise self._stopped(
                f"died ({_cause(self._process.returncode)})",
                "Try the model in that Python. If memory ran out, use fewer --workers.",
            ) from None
        except BaseException:  # A late answer would be mistaken for the next call's.
            self.close()
            raise
        if kinds is None:
            return answer
        known = [kind for kind in (OSError, MemoryError, ValueError) if kind.__name__ in kinds]
        raise type(kinds[0], (WorkerRaisedError, *known[:1]), {})(answer)

    def _stopped(self, what: str, fix: str) -> WorkerStoppedError:
        start = max(0, self._output.tell() - _SHOWN_BYTES)
        text = os.pread(self._output.fileno(), _SHOWN_BYTES, start).decode(errors="replace")
        self.close()
        last = "\n".join(f"  {line}" for line in text.splitlines()[-_SHOWN_LINES:])
        return WorkerStoppedError(
            f"model's process in {self.environment.python} {what}. {fix} "
            + (f"Its last output:\n{last}" if last else "It printed nothing.")
        )


class Guest(Worker):
    """Runs one model in a process that it shares, which saves importing its libraries again.

    The process holds one model at a time, and opens a guest's whenever that guest is called.
    """

    _host: ClassVar[tuple[object, Worker] | None] = None
    _turn: ClassVar[threading.Lock] = threading.Lock()

    def __init__(
        self, environment: Environment, timeout: float, sharing: str, *opening: Any
    ) -> None:
        self.environment, self._timeout, self._opening = environment, timeout, opening
        self._key = (environment, timeout, sharing, os.getpid())
        with self._turn:
            self.opened = self._seated().opened

    def call(self, request: str, *arguments: Any) -> Any:
        with self._turn:
            return self._seated().call(request, *arguments)

    def _seated(self) -> Worker:
        """Returns the shared worker, with this guest's model open in it."""
        if Guest._host is None or Guest._host[0] != self._key:
            Guest._host = self._key, Worker(self.environment, self._timeout, *self._opening)
        host = Guest._host[1]
        if host._opening != self._opening:
            host._opening = self._opening
            host.opened = host._open() if host.close.alive else host._start()
        return host


def _end(process: "subprocess.Popen[bytes]", channel: socket.socket, output: IO[bytes]) -> None:
    """Kills the worker and every process that the model has started."""
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    with process:
        channel.close()
        output.close()


def _cause(code: int | None) -> str:
    if code is not None and code < 0:
        return f"signal {-code}, {signal.strsignal(-code)}"
    return f"exit code {code}"
