"""Finds a Prefect API for a store, or starts one that keeps its history in the store."""

import logging
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple
from urllib.parse import urlsplit
from urllib.request import getproxies

import httpx
from filelock import Timeout

from woe_lib.errors import InputError
from woe_lib.flows.servers.discovery import announcing, find_server
from woe_lib.flows.servers.parent import server_process
from woe_lib.flows.serving.server_process import HOST, reachable
from woe_lib.flows.web.access import PASSWORD_VARIABLE
from woe_lib.store.access import inherit, make_folder
from woe_lib.store.layout import Store
from woe_lib.tasks.execution.environment import NO_TELEMETRY

_HOME = "prefect"
_START_SECONDS = 300
_ANSWER_SECONDS = 15


class Address(NamedTuple):
    """Where a server listens. With a `password`, its API and UI ask for `woe:PASSWORD`."""

    host: str = HOST
    port: int = 0
    password: str | None = None


@contextmanager
def prefect_api(store: Store, meanwhile: Callable[[], object] = lambda: None) -> Iterator[str]:
    """Points Prefect at an API for the length of the block, quietly, and yields the API's URL.

    It prefers the configured API, then this store's `woe serve`, then a temporary server.
    `meanwhile` is called while a temporary server starts.
    """
    with ExitStack() as stack:
        url = running_api(store) or stack.enter_context(_server(store, Address(), meanwhile))
        served = url == _served_api(store)
        stack.enter_context(using_api(url, os.environ.get(PASSWORD_VARIABLE) if served else None))
        stack.enter_context(_quiet())
        yield url


@contextmanager
def served_api(store: Store, address: Address, meanwhile: Callable[[], object]) -> Iterator[str]:
    """Runs the store's lasting server, with its UI and scheduler. Audits of the store find it."""
    with ExitStack() as stack:
        try:
            publish = stack.enter_context(announcing(_home(store), "serve"))
        except Timeout:
            raise InputError(
                f"`woe serve` already runs on the store {store.root}. Stop it, and give all the "
                "specs to one command."
            ) from None
        ui_folder = stack.enter_context(TemporaryDirectory(prefix="woe-ui-"))
        url = stack.enter_context(_server(store, address, meanwhile, ui_folder))
        publish(url)
        yield url


def running_api(store: Store) -> str | None:
    """Returns the URL of the configured API, else of this store's `woe serve`, else None."""
    return configured_api() or _served_api(store)


def configured_api() -> str | None:
    """Returns the API URL that the environment or the user's Prefect profile sets, or None.

    Raises InputError if that server does not answer properly.
    """
    from prefect.settings import get_current_settings

    if not (url := get_current_settings().api.url):
        return None
    from prefect import get_client

    try:
        with get_client(sync_client=True) as client:
            try:
                client.hello()  # Unlike the health check, this needs the right credentials.
            except httpx.HTTPStatusError as refusal:
                # Prefect Cloud has at times had no such route.
                if refusal.response.status_code != 404 or client.api_healthcheck():
                    raise
    except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
        answered = isinstance(error, httpx.HTTPStatusError) and error.response.status_code
        problem = f"answers with status {answered}" if answered else "cannot be reached"
        raise InputError(
            f"PREFECT_API_URL names a server that {problem}. Start it, correct the address (it "
            "ends in /api) and credentials, or unset the variable to use the store's own server."
        ) from error
    return url


@contextmanager
def using_api(url: str, password: str | None = None) -> Iterator[None]:
    """Points Prefect at `url` inside the block, and flushes its events and logs at the end."""
    from prefect.settings import PREFECT_API_AUTH_STRING, PREFECT_API_URL, temporary_settings

    from woe_lib.tasks.execution.prefect_session import drain

    if urlsplit(url).hostname == HOST and (proxies := getproxies()):
        # A company's proxy cannot reach this machine's loopback.
        os.environ["no_proxy"] = ",".join(filter(None, (proxies.get("no"), HOST)))
    settings: dict[Any, str] = {PREFECT_API_URL: url}
    if password:
        settings[PREFECT_API_AUTH_STRING] = f"woe:{password}"
    with temporary_settings(settings):
        try:
            yield
        finally:
            drain()


def _home(store: Store) -> Path:
    return make_folder(store.create().root / _HOME)


def _served_api(store: Store) -> str | None:
    url = find_server(store.root / _HOME)
    return url if url and _answers(url, _ANSWER_SECONDS) else None


@contextmanager
def _server(
    store: Store, address: Address, meanwhile: Callable[[], object], *ui_folder: str
) -> Iterator[str]:
    home = _home(store)
    log, (host, port, password) = home / "server.log", address
    guard = {"PREFECT_SERVER_API_AUTH_STRING": f"woe:{password}"} if password else {}
    with (
        log.open("ab") as errors,
        server_process(
            "Prefect's server",
            "woe_lib.flows.serving.server_process",
            host,
            port,
            str(home),
            *ui_folder,
            stderr=errors,
            env=os.environ | NO_TELEMETRY | guard,
        ) as server,
    ):
        meanwhile()
        url = f"http://{reachable(host)}:{server.port}/api"
        if not _answers(url, _START_SECONDS):
            raise OSError(f"Prefect's server did not start: see {log}, or use --no-prefect")
        inherit(home)
        yield url


def _answers(url: str, seconds: float) -> bool:
    try:
        httpx.get(f"{url}/health", timeout=seconds, trust_env=False)
    except httpx.TransportError:
        return False
    return True


@contextmanager
def _quiet() -> Iterator[None]:
    """Keeps Prefect's log off the terminal, unless the user asks for it. The API still gets it."""
    logger, nowhere = logging.getLogger("prefect"), logging.NullHandler()
    logger.addHandler(nowhere)
    logger.propagate = "PREFECT_LOGGING_LEVEL" in os.environ
    try:
        yield
    finally:
        logger.propagate = True
        logger.removeHandler(nowhere)
