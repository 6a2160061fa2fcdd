"""Reports a flow run's progress in a Prefect artifact and in the run's log."""

import time
from typing import cast
from uuid import UUID

from prefect import get_run_logger
from prefect.artifacts import create_progress_artifact, update_progress_artifact

from woe_lib.progress import Progress

_UPDATE_SECONDS = 2
_LOG_SECONDS = 5
_LOG_PERCENT = 20


class RunProgress(Progress):
    """Shows the stage and the percentage of it that is done, and tells `terminal`.

    The artifact is kept up to date. The log has a line for each stage, and a few for a long one.
    """

    def __init__(self, terminal: Progress) -> None:
        self._terminal = terminal
        self._artifact = cast(UUID, create_progress_artifact(0, description="Starting"))
        self._title, self._done, self._total, self._shown_at = "", 0, 1, 0.0
        self._logged, self._logged_at = 0, 0.0

    def finish(self) -> None:
        """Shows that all the stages are done."""
        update_progress_artifact(self._artifact, 100, "Finished: 100%")

    def start(self, title: str, total: int) -> None:
        self._terminal.start(title, total)
        if title != self._title:
            get_run_logger().info(title)
        self._title, self._done, self._total = title, 0, total or 1
        self._logged, self._logged_at = 0, time.monotonic()
        self._show()

    def advance(self, amount: int) -> None:
        self._terminal.advance(amount)
        self._done += amount
        now = time.monotonic()
        if now - self._shown_at > _UPDATE_SECONDS:
            self._show()
        further = self._logged + _LOG_PERCENT <= self._percent < 100
        if further and now - self._logged_at > _LOG_SECONDS:
            get_run_logger().info(self._words)
            self._logged, self._logged_at = self._percent, now

    def note(self, text: str) -> None:
        self._terminal.note(text)
        get_run_logger().info(text)

    @property
    def _percent(self) -> int:
        return 100 * self._done // self._total

    @property
    def _words(self) -> str:
        return f"{self._title}: {self._percent}%"

    def _show(self) -> None:
        # The run's page shows only the description.
        update_progress_artifact(self._artifact, self._percent, self._words)
        self._shown_at = time.monotonic()
