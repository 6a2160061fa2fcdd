"""A server's own process, which `parent.server_process` starts.

It first prints its port, or the reason why it has none. It stops when its standard input closes,
so it cannot outlive its parent.
"""

import os
import socket
import sys
import threading
from collections.abc import Callable
from typing import Any

from woe_lib.tasks.execution.environment import starting_up


def serve(create_app: Callable[..., Any]) -> None:
    """Serves an ASGI app on the host and port that are the process's first two arguments.

    `create_app` is called with the host, the port that was bound, and the other arguments.
    """
    host, port, *arguments = sys.argv[1:]
    try:
        # Listening before the slow imports lets the first request wait in the backlog.
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server(
            (host, int(port)), family=family, dualstack_ipv6=host == "::"
        )
    except OSError as error:
        print(str(error.strerror).partition(" (")[0], flush=True)
        return
    bound = listener.getsockname()[1]
    print(bound, flush=True)
    os.dup2(2, 1)
    server = None

    def stop_with_parent() -> None:
        os.read(0, 1)
        if server is None:
            os._exit(0)
        server.should_exit = True

    threading.Thread(target=stop_with_parent, daemon=True).start()
    with starting_up():
        import uvicorn

        app = create_app(host, bound, *arguments)

    class Server(uvicorn.Server):
        def handle_exit(self, sig: int, frame: object) -> None:
            """Ignores signals: systemd sends them to every process, but the parent goes first."""

    server = Server(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=3))
    server.run([listener])
    # All is written by now. Unloading Prefect, or finishing a row, would keep the parent waiting.
    os._exit(0)
