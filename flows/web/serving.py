"""Starts the web app in a process of its own, or finds one that runs. It is quick to import."""

import socket
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from secrets import token_hex

from woe_lib.flows.servers.discovery import announcing, find_server
from woe_lib.flows.servers.parent import server_process
from woe_lib.flows.web.access import password_for, public_url
from woe_lib.store.layout import Store

_FOLDER = "web"


@contextmanager
def serving_app(
    store: Store, host: str, port: int, prefect_url: str | None = None
) -> Iterator[tuple[str, "subprocess.Popen[str]"]]:
    """Runs the app, and yields its address and its process. Port 0 takes a free one.

    `prefect_url` is the address of Prefect's UI, which the pages then link to.
    """
    password_for(host)
    module, arguments = "woe_lib.flows.web.process", (str(store.root), prefect_url or "")
    with ExitStack() as stack:
        server = stack.enter_context(server_process("the web app", module, host, port, *arguments))
        url = f"http://{_name_of(host)}:{server.port}"
        # Several apps may run on one store. A store that is absent or read-only is left alone.
        if store.exists:
            with suppress(OSError):
                folder, name = store.root / _FOLDER, token_hex(4)
                stack.enter_context(announcing(folder, name))(public_url() or url)
                stack.callback((folder / f"{name}.lock").unlink, missing_ok=True)
        yield url, server.process


def app_url(store: Store) -> str | None:
    """Returns the address of an app that is running on this store, with no slash at its end."""
    return find_server(store.root / _FOLDER)


def _name_of(host: str) -> str:
    if host in ("0.0.0.0", "::", ""):
        return socket.gethostname()
    return f"[{host}]" if ":" in host else host
