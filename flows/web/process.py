"""The app's process, run as a module with the arguments STORE HOST PORT PREFECT_URL.

It prints its port, or why it has none. It stops when its standard input closes, so it cannot
outlive its parent.
"""

import os
import socket
import sys

from woe_lib.flows.lifeline import Lifeline
from woe_lib.flows.web.access import PASSWORD_VARIABLE, password_for
from woe_lib.tasks.execution.environment import starting_up


def main(root: str, host: str, port: int, prefect_url: str | None) -> None:
    password = password_for(host)
    # The workers that run a user's model inherit this environment.
    os.environ.pop(PASSWORD_VARIABLE, None)
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        # Listening before the slow imports lets the first request wait in the backlog.
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        print(str(error.strerror).partition(" (")[0], flush=True)
        return
    print(listener.getsockname()[1], flush=True)
    os.dup2(2, 1)
    lifeline = Lifeline()

    with starting_up():
        import uvicorn

        from woe_lib.flows.web.app import create_app
        from woe_lib.store.layout import Store

        app = create_app(Store.open(root), password, prefect_url)

    config = uvicorn.Config(app, ws="none", log_level="warning", timeout_graceful_shutdown=3)
    lifeline.server = server = uvicorn.Server(config)
    server.run([listener])
    # A row that is being explained is not waited for.
    os._exit(0)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], int(sys.argv[3]), sys.argv[4] or None)
