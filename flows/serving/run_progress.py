"""Reports a flow run's progress in a Prefect artifact and in the run's log."""

import time
from typing import cast
from uuid import UUID

from prefect import get_run_logger
from prefect.artifacts import create_progress_artifact, update_progress_artifact

from woe_lib.progress import Progress
from woe_lib.text import percent

_UPDATE_SECONDS = 2


class RunProgress(Progress):
    """Keeps an artifact that shows the stage and how much of it is done, and tells `terminal`."""

    def __init__(self, terminal: Progress) -> None:
        self._terminal = terminal
        self._artifact = cast(UUID, create_progress_artifact(0, description="Starting"))
        self._title, self._done, self._total, self._shown_at = "", 0, 1, 0.0

    def finish(self) -> None:
        update_progress_artifact(self._artifact, 100, "Finished")

    def start(self, title: str, total: int) -> None:
        self._terminal.start(title, total)
        self._title, self._done, self._total = title, 0, total or 1
        get_run_logger().info(title)
        self._show()

    def advance(self, amount: int) -> None:
        self._terminal.advance(amount)
        self._done += amount
        if time.monotonic() - self._shown_at > _UPDATE_SECONDS:
            self._show()
            if self._done < self._total:
                get_run_logger().info(f"{self._title}: {percent(self._done / self._total)}")

    def note(self, text: str) -> None:
        self._terminal.note(text)
        get_run_logger().info(text)

    def _show(self) -> None:
        update_progress_artifact(self._artifact, 100 * self._done // self._total, self._title)
        self._shown_at = time.monotonic()
