"""Running the app in a process of its own, and finding one that runs. Light to import."""

import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from secrets import token_hex

from filelock import FileLock, Timeout

from woe_lib.errors import InputError
from woe_lib.flows.web.access import password_for
from woe_lib.store.layout import Store

_HOME = "web"
_STOP_SECONDS = 10


@contextmanager
def serving_app(
    store: Store, host: str, port: int, prefect_url: str | None = None
) -> Iterator[str]:
    """Yield the app's address, at which requests wait until it is ready. Port 0 takes a free one.

    `prefect_url` is the address of Prefect's UI, which the pages then link to.
    """
    with app_process(store, host, port, prefect_url) as (url, _):
        yield url


@contextmanager
def app_process(
    store: Store, host: str, port: int, prefect_url: str | None = None
) -> Iterator[tuple[str, "subprocess.Popen[str]"]]:
    """The address, and the process to wait for."""
    password_for(host)
    arguments = [str(store.root), host, str(port), prefect_url or ""]
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", "woe_lib.flows.web.process", *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        # Out of Ctrl-C's reach: it ends when its standard input closes.
        start_new_session=True,
    )
    assert process.stdout is not None
    try:
        if not (bound := process.stdout.readline().strip()).isdigit():
            raise InputError(
                f'the web app cannot listen on port {port} of "{host}" ({bound or "it ended"}). '
                "Give another port or host."
            )
        url = f"http://{_name_of(host)}:{bound}"
        with _announced(store, url):
            yield url, process
    finally:
        try:
            process.communicate(timeout=_STOP_SECONDS)
        except subprocess.TimeoutExpired:
            process.kill()
            process.communicate()


def app_url(store: Store) -> str | None:
    """The address of an app that is running on this store, with no slash at its end."""
    for address in sorted((store.root / _HOME).glob("*.url")):
        with suppress(OSError):
            if _is_held(address) and (url := address.read_text()):
                return url
    return None


@contextmanager
def _announced(store: Store, url: str) -> Iterator[None]:
    """Several apps may run on one store. One that is not there, or is read-only, is left alone."""
    address = store.root / _HOME / f"{token_hex(4)}.url"
    with ExitStack() as stack:
        if store.exists:
            with suppress(OSError):
                address.parent.mkdir(exist_ok=True)
                for left in address.parent.glob("*.url"):
                    if not _is_held(left):
                        _remove(left)
                stack.callback(_remove, address)
                stack.enter_context(FileLock(address.with_suffix(".lock")))
                address.write_text(url)
        yield


def _is_held(address: Path) -> bool:
    """An address may be left from an app that was killed. Its lock is not."""
    try:
        with FileLock(address.with_suffix(".lock"), blocking=False):
            return False
    except Timeout:
        return True


def _remove(address: Path) -> None:
    with suppress(OSError):
        address.unlink(missing_ok=True)
        address.with_suffix(".lock").unlink(missing_ok=True)


def _name_of(host: str) -> str:
    if host in ("0.0.0.0", "::", ""):
        return socket.gethostname()
    return f"[{host}]" if ":" in host else host
