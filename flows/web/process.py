"""Runs the web app as a process. Its arguments are HOST PORT STORE PREFECT_URL."""

import os
from typing import Any

from woe_lib.flows.servers.child import serve
from woe_lib.flows.web.access import PASSWORD_VARIABLE, password_for


def _create_app(host: str, port: int, root: str, prefect_url: str) -> Any:
    from woe_lib.flows.web.app import create_app
    from woe_lib.store.layout import Store

    password = password_for(host)
    # The workers that run a user's model inherit this environment.
    os.environ.pop(PASSWORD_VARIABLE, None)
    return create_app(Store.open(root), password, prefect_url or None)


if __name__ == "__main__":
    serve(_create_app)
