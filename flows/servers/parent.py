"""Runs a server in a child process for the length of a `with` block."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from woe_lib.errors import InputError

_STOP_SECONDS = 15


class RunningServer(NamedTuple):
    """A server's process, and the port that it listens on."""

    port: int
    process: "subprocess.Popen[str]"


@contextmanager
def server_process(
    title: str, module: str, host: str, port: int, *arguments: str, **popen: Any
) -> Iterator[RunningServer]:
    """Starts `module`, which calls `child.serve`, and stops it when the block ends.

    Requests wait until the server is ready. Port 0 takes a free one. `title` names the server in
    the InputError that is raised if it cannot listen.
    """
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", module, host, str(port), *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        # This keeps Ctrl-C from it, since it may still have to record how the runs ended.
        start_new_session=True,
        **popen,
    )
    assert process.stdout is not None
    try:
        if not (answer := process.stdout.readline().strip()).isdigit():
            raise InputError(
                f'{title} cannot listen on port {port} of "{host}" ({answer or "it ended"}). '
                "Give another --port or --host."
            )
        yield RunningServer(int(answer), process)
    finally:
        try:
            process.communicate(timeout=_STOP_SECONDS)
        except subprocess.TimeoutExpired:
            process.kill()
            process.communicate()
