"""Starts a worker. The one argument is the file descriptor of its socket."""

import os
import signal
import socket
import sys
from importlib import import_module
from types import ModuleType


def end_with_parent(channel: socket.socket) -> None:
    """Forks a watchdog that kills this process group when the parent ends, however it ends.

    The sign is that standard input closes. The watchdog is a process, since a model that hangs in
    native code lets no thread run.
    """
    if os.fork() == 0:
        channel.close()
        os.read(0, 1)
        os.killpg(0, signal.SIGKILL)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)


def main() -> None:
    """Answers requests on the socket until the parent closes it."""
    channel = socket.socket(fileno=int(sys.argv.pop()))
    end_with_parent(channel)
    # A child of the model's that held the socket would hide this process's death.
    channel.set_inheritable(False)
    os.register_at_fork(after_in_child=channel.close)
    # As a package of their own, these modules cannot be mistaken for the user's.
    package = sys.modules["woe_worker"] = ModuleType("woe_worker")
    package.__path__ = [sys.path.pop(0)]
    import_module("woe_worker.serve").serve(channel)


if __name__ == "__main__":
    main()
