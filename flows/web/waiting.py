"""The rows that wait to be explained on demand, one at a time, away from the pages' threads."""

import time
from concurrent.futures import Future, wait
from contextlib import suppress
from queue import Empty, SimpleQueue
from threading import Lock, Thread

from woe_lib.errors import InputError
from woe_lib.flows.web.applicant import Applicant
from woe_lib.store.layout import AuditFolder, Store

# How long an answer, and the worker with its model, are kept. The table may change meanwhile.
_KEPT_SECONDS = 300
_MOST_WAITING = 10
_Key = tuple[AuditFolder, str]


class Waiting:
    def __init__(self) -> None:
        self._lock = Lock()
        self._asked: dict[_Key, Future[Applicant]] = {}
        self._ended: dict[_Key, float] = {}
        self._queue: SimpleQueue[tuple[Store, _Key, Future[Applicant]]] = SimpleQueue()
        self._thread = Thread(target=self._work, daemon=True)

    def ask(
        self, store: Store, folder: AuditFolder, row_id: str, seconds: float
    ) -> Applicant | None:
        """None if it is not ready within `seconds`. Ask again."""
        future = self._future(store, key := (folder, row_id))
        if not wait([future], seconds).done:
            return None
        if future.exception():
            # Once it has been told, the next request tries afresh.
            with self._lock:
                self._drop(key)
        return future.result()

    def _future(self, store: Store, key: _Key) -> Future[Applicant]:
        with self._lock:
            for old in [k for k, at in self._ended.items() if time.time() - at > _KEPT_SECONDS]:
                self._drop(old)
            if key not in self._asked:
                if self._queue.qsize() >= _MOST_WAITING:
                    raise InputError(f"{_MOST_WAITING} other rows are waiting. Try again soon.")
                self._asked[key] = Future()
                self._queue.put((store, key, self._asked[key]))
                if self._thread.ident is None:
                    self._thread.start()
            return self._asked[key]

    def _drop(self, key: _Key) -> None:
        self._asked.pop(key, None)
        self._ended.pop(key, None)

    def _work(self) -> None:
        # These import Prefect, which no page needs.
        from woe_lib.flows.sessions import working_on
        from woe_lib.flows.web.on_demand import explain_row

        while True:
            store, key, future = self._queue.get()
            with working_on(1) as pool, suppress(Empty):
                while True:
                    try:
                        future.set_result(explain_row(store, *key, pool))
                    except Exception as error:
                        future.set_exception(error)
                    with self._lock:
                        if self._asked.get(key) is future:
                            self._ended[key] = time.time()
                    store, key, future = self._queue.get(timeout=_KEPT_SECONDS)
