"""Starts the runs of `woe serve`, and cancels them when it stops, however far they have got."""

import asyncio
import signal
from contextlib import suppress
from multiprocessing import resource_tracker
from uuid import UUID

import httpx
from prefect.exceptions import ObjectNotFound
from prefect.runner import Runner
from prefect.states import Cancelled

from woe_lib.flows.serving.deployments import end_runs_under_way
from woe_lib.tasks.execution.environment import shielded_from_ctrl_c

_POLL_SECONDS = 2
_STOPPED = "`woe serve` was stopped."


class AuditRunner(Runner):
    """Prefect's runner for the deployments with these `names`."""

    def __init__(self, names: list[str]) -> None:
        super().__init__("woe-serve", query_seconds=_POLL_SECONDS)
        self._names = names

    async def run_until_stopped(self) -> None:
        """Starts runs as they fall due, until Ctrl-C or SIGTERM."""
        # Left to asyncio, Ctrl-C would abandon the runs and not cancel them.
        asyncio.get_running_loop().add_signal_handler(signal.SIGINT, self.handle_sigterm)
        # The tracker would lift the shield as it starts. Its thread stays, and hears Ctrl-C.
        await asyncio.to_thread(resource_tracker.ensure_running)
        with shielded_from_ctrl_c():
            await self.start()

    async def cancel_all(self) -> None:
        """Records each cancel before it ends the process, or one that is starting would crash.

        All are ended at once. Prefect takes seconds over each in turn, and meanwhile a run that
        was starting would carry on without its slot.
        """
        await self._record_cancels()
        ending: dict[UUID, asyncio.Task[None]] = {}
        while True:
            for run in self._process_manager.flow_run_ids() - ending.keys():
                ending[run] = asyncio.create_task(self._end_process(run))
            # The last poll may yet bring a run.
            await asyncio.sleep(0.5)
            if not await self._record_cancels() and all(each.done() for each in ending.values()):
                return

    async def _end_process(self, run: UUID) -> None:
        # With no server, the runner ends what is left as it closes.
        with suppress(httpx.HTTPError, ObjectNotFound):
            await self._cancellation_manager.cancel_by_id(run)

    async def _record_cancels(self) -> bool:
        found = False
        # The processes must end even if the server is gone.
        with suppress(httpx.HTTPError):
            for name in self._names:
                found |= await end_runs_under_way(name, Cancelled(message=_STOPPED))
        return found
