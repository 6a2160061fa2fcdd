"""Tells a cancelled flow run from a killed one. Prefect ends both with SIGTERM.

Everywhere else a cancel is a KeyboardInterrupt, whether it came from Ctrl-C or from Prefect.
"""

import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import httpx
from prefect import get_client
from prefect.client.schemas.objects import State
from prefect.exceptions import Abort, ObjectNotFound, TerminationSignal
from prefect.runtime import deployment, flow_run
from prefect.states import Cancelled

# systemd signals a run and `woe serve` at once, and the latter needs a moment to cancel the run.
_NOTICE_SECONDS = 3


class _RecordedCancel(Abort, KeyboardInterrupt):
    """To Prefect, a run that has ended in `state`. To the flow's caller, it is still Ctrl-C."""

    def __init__(self, state: State[Any]) -> None:
        self.state = state


@contextmanager
def ending_as_cancelled() -> Iterator[None]:
    """Ends the flow run as Cancelled on a cancel, where Prefect would report a crash."""
    try:
        with cancel_as_interrupt():
            yield
    except KeyboardInterrupt as cancel:
        if isinstance(cancel, _RecordedCancel) or not flow_run.id:
            raise
        state: State[Any] = Cancelled(message="It was cancelled.")
        with suppress(httpx.HTTPError, ObjectNotFound), get_client(sync_client=True) as client:
            client.set_flow_run_state(flow_run.id, state, force=True)
        raise _RecordedCancel(state) from None


@contextmanager
def cancel_as_interrupt() -> Iterator[None]:
    """Turns SIGTERM into a KeyboardInterrupt if the run has been cancelled in Prefect."""
    try:
        yield
    except TerminationSignal:
        # The first time decides. A second signal must not cut short the record of how it ended.
        first = signal.signal(signal.SIGTERM, signal.SIG_IGN) != signal.SIG_IGN
        if first and deployment.id and _is_cancelled():
            raise KeyboardInterrupt from None
        raise


def _is_cancelled() -> bool:
    deadline = time.monotonic() + _NOTICE_SECONDS
    with suppress(httpx.HTTPError, ObjectNotFound), get_client(sync_client=True) as client:
        while time.monotonic() < deadline:
            state = client.read_flow_run(flow_run.id).state
            if state and (state.is_cancelling() or state.is_cancelled()):
                return True
            time.sleep(0.2)
    return False
