"""Caches rendered reports, and renders those of large audits before they are asked for."""

from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache, partial
from threading import Lock, Thread

from markupsafe import Markup

from woe_lib.errors import InputError
from woe_lib.flows.web import addresses
from woe_lib.flows.web.openings import opening_of
from woe_lib.report.page import embedded_report
from woe_lib.store.history import attempts, completed_audits
from woe_lib.store.integrity import require_undamaged
from woe_lib.store.layout import Store
from woe_lib.store.log import read_log
from woe_lib.store.records import AuditRecord
from woe_lib.store.stored_audit import StoredAudit

_KEPT = 64
_LARGE_ROWS = 10_000


class Reports:
    """The most recently used reports of one store, as HTML."""

    def __init__(self, store: Store) -> None:
        self._store, self._preparing = store, Lock()
        self._drawn = lru_cache(_KEPT)(self._draw)

    def of(self, audit: AuditRecord) -> Markup:
        """Returns an audit's report, rendered again if anything that it shows may have changed."""
        require_undamaged(self._store, self._store.located(audit.audit_id))
        return self._drawn(*self._key(audit))

    def prepare(self, audits: list[AuditRecord] | None = None) -> None:
        """Reads how each name's latest audit opens, and renders it if large, in the background.

        If none is large, the newest is rendered. `audits` are the store's `attempts`, if at hand.
        """
        if self._preparing.acquire(blocking=False):
            Thread(target=self._prepare, args=[audits], daemon=True).start()

    def _prepare(self, known: list[AuditRecord] | None) -> None:
        try:
            audits = [each for each in known or attempts(self._store) if each.status == "completed"]
            latest = {audit.name: audit for audit in audits}.values()
            large = [audit for audit in latest if audit.row_count >= _LARGE_ROWS]
            # An audit's own page will say what is wrong with it.
            for audit in latest:
                with suppress(InputError, OSError):
                    opening_of(StoredAudit(self._store, self._store.located(audit.audit_id)))
            for audit in large[: _KEPT // 2] or audits[-1:]:
                with suppress(InputError, OSError):
                    self._drawn(*self._key(audit))
        finally:
            self._preparing.release()

    def _key(self, audit: AuditRecord) -> tuple[str, object]:
        log = read_log(self._store)
        signed = tuple(entry.hash for entry in log.entries if entry.name == audit.name)
        history = tuple(each.audit_id for each in completed_audits(self._store, audit.name))
        return audit.audit_id, (history, signed, bool(log.damage), datetime.now(UTC).date())

    def _draw(self, audit_id: str, _circumstances: object) -> Markup:
        folder, row_url = self._store.located(audit_id), partial(addresses.row, audit_id)
        return embedded_report(self._store, folder, row_url=row_url, audit_url=addresses.audit)
