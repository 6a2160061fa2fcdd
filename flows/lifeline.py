"""Ending a server's process with its parent, which holds the other end of its standard input."""

import os
import threading
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from uvicorn import Server


class Lifeline:
    """Make it before the slow imports, and give it the `server` once there is one to stop."""

    def __init__(self) -> None:
        self.server: Server | None = None
        threading.Thread(target=self._wait, daemon=True).start()

    def _wait(self) -> None:
        os.read(0, 1)
        if self.server is None:
            os._exit(0)
        self.server.should_exit = True
