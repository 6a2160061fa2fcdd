"""Holds what all the pages share."""

from dataclasses import dataclass, field
from typing import Any

from starlette.exceptions import HTTPException
from starlette.responses import HTMLResponse

from woe_lib.errors import InputError
from woe_lib.flows.web import addresses
from woe_lib.flows.web.reports import Reports
from woe_lib.flows.web.waiting import RowQueue
from woe_lib.report.caveats import leniencies
from woe_lib.report.templating import render
from woe_lib.store.gate import exceptable
from woe_lib.store.layout import AuditFolder, Store
from woe_lib.store.log import Signoff
from woe_lib.store.stored_audit import StoredAudit


@dataclass(frozen=True)
class Site:
    """The store, the report cache and the row queue of one running app."""

    store: Store
    prefect_url: str | None
    reports: Reports
    row_queue: RowQueue = field(default_factory=RowQueue)

    def folder(self, audit_id: str) -> AuditFolder:
        """Returns an attempt's folder. Raises HTTPException 404 if there is none."""
        try:
            return self.store.folder(audit_id)
        except InputError:
            message = f'The store has no audit "{audit_id}". It may have been forgotten.'
            raise HTTPException(404, message) from None

    def audit(self, audit_id: str) -> StoredAudit:
        """Returns a completed audit. Raises HTTPException 404 if there is none."""
        if not (folder := self.folder(audit_id)).completed:
            raise HTTPException(404, f"Audit {audit_id} has not finished, so it has no results.")
        return StoredAudit(self.store, folder)

    def page(self, template: str, status: int = 200, /, **context: Any) -> HTMLResponse:
        """Returns a response rendered from one of the web app's templates."""
        shared = {
            "site": self,
            "to": addresses,
            "leniencies": leniencies,
            "exceptions_for": exceptions_for,
        }
        html = render(f"web/{template}.html", "woe_lib.flows.web", **shared | context)
        return HTMLResponse(html, status)


def exceptions_for(audit: StoredAudit) -> list[Signoff]:
    """Returns the exceptions in force that are about one of an audit's own findings."""
    return [
        granted
        for granted in audit.exceptions
        if any(granted.names(f.code, f.explainer, f.hypothesis) for f in exceptable(audit))
    ]
