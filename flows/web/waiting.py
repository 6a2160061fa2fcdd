"""Explains unsampled rows one at a time, away from the threads that serve pages."""

from concurrent.futures import Future, ThreadPoolExecutor, wait
from threading import Lock, Timer

from cachetools import TTLCache

from woe_lib.errors import InputError
from woe_lib.flows.web.applicant import Applicant
from woe_lib.store.layout import AuditFolder, Store
from woe_lib.store.log import read_log
from woe_lib.tasks.execution.pool import Pool

# How long an answer, and the worker with its model, are kept. The table may change meanwhile.
_KEPT_SECONDS = 300
_MOST_KEPT = 1000
_MOST_WAITING = 10
# The last hash of the log is part of it, so that no answer outlasts an erasure.
_Key = tuple[AuditFolder, str, str | None]


class RowQueue:
    """The rows that are waiting to be explained, and the answers that were given lately."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._thread = ThreadPoolExecutor(1)
        self._waiting: dict[_Key, Future[Applicant]] = {}
        self._answered: TTLCache[_Key, Future[Applicant]] = TTLCache(_MOST_KEPT, _KEPT_SECONDS)
        self._pool: Pool | None = None
        self._idle_timer: Timer | None = None

    def ask(
        self, store: Store, folder: AuditFolder, row_id: str, seconds: float
    ) -> Applicant | None:
        """Returns the explained row, or None if it is not ready within `seconds`. Ask again."""
        key = (folder, row_id, read_log(store).head)
        with self._lock:
            future = self._answered.get(key) or self._waiting.get(key)
            if future is None:
                if len(self._waiting) > _MOST_WAITING:
                    raise InputError(f"{_MOST_WAITING} other rows are waiting. Try again soon.")
                future = self._waiting[key] = self._thread.submit(self._explain, store, key)
        if not wait([future], seconds).done:
            return None
        if future.exception():
            # Once the error has been shown, the next request tries again.
            with self._lock:
                self._answered.pop(key, None)
        return future.result()

    def _explain(self, store: Store, key: _Key) -> Applicant:
        # No other page needs this import, which is slow.
        from woe_lib.flows.web.on_demand import explain_row

        if self._idle_timer:
            self._idle_timer.cancel()
        self._pool = self._pool or Pool(1)
        try:
            return explain_row(store, key[0], key[1], self._pool)
        finally:
            with self._lock:
                self._answered[key] = self._waiting.pop(key)
            self._idle_timer = Timer(_KEPT_SECONDS, self._thread.submit, [self._close_pool])
            self._idle_timer.daemon = True
            self._idle_timer.start()

    def _close_pool(self) -> None:
        if self._pool:
            self._pool.close()
        self._pool = None
