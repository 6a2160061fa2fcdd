"""Shows progress on standard error."""

from typing import Self

from rich import progress as bars
from rich.console import Console

from woe_lib.progress import Progress


class TerminalProgress(Progress):
    """Shows progress as bars on a terminal, or as one line per stage in a log."""

    def __init__(self) -> None:
        self._console = Console(stderr=True, markup=False, highlight=False, emoji=False)
        self._bars = bars.Progress(
            bars.TextColumn("{task.description}", markup=False),
            bars.BarColumn(),
            bars.TaskProgressColumn(),
            bars.TimeRemainingColumn(compact=True, elapsed_when_finished=True),
            console=self._console,
            disable=not self._console.is_terminal,
            refresh_per_second=4,
        )

    def __enter__(self) -> Self:
        self._bars.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._console.is_terminal:
            self._bars.stop()

    def start(self, title: str, total: int) -> None:
        if not self._console.is_terminal:
            self.note(title)
        self._bars.add_task(title, total=total)

    def advance(self, amount: int) -> None:
        self._bars.advance(self._bars.task_ids[-1], amount)

    def note(self, text: str) -> None:
        self._console.print(text, soft_wrap=True)
