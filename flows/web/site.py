"""What every page has in common."""

from dataclasses import dataclass, field
from typing import Any

from starlette.exceptions import HTTPException
from starlette.responses import HTMLResponse

from woe_lib.errors import InputError
from woe_lib.flows.web import addresses
from woe_lib.flows.web.reports import Reports
from woe_lib.flows.web.waiting import RowQueue
from woe_lib.report.queries import Line
from woe_lib.report.templating import render
from woe_lib.store.history import day_of
from woe_lib.store.layout import AuditFolder, Store
from woe_lib.store.log import Log, Signoff, read_log
from woe_lib.store.schemas import read_table
from woe_lib.store.signoffs import DECISIONS


@dataclass(frozen=True)
class Audit:
    """A completed audit, with the sign-off log as it stands."""

    folder: AuditFolder
    line: Line
    log: Log

    @property
    def id(self) -> str:
        return self.folder.audit_id

    @property
    def exceptions(self) -> list[Signoff]:
        return self.log.exceptions(self.line["name"])

    @property
    def signoff(self) -> Signoff | None:
        own = (e for e in reversed(self.log.entries) if e.audit_id == self.id)
        return next((entry for entry in own if entry.decision in DECISIONS), None)


@dataclass(frozen=True)
class Site:
    store: Store
    prefect_url: str | None
    reports: Reports
    row_queue: RowQueue = field(default_factory=RowQueue)

    def folder(self, audit_id: str) -> AuditFolder:
        try:
            return self.store.folder(audit_id)
        except InputError:
            message = f'The store has no audit "{audit_id}". It may have been forgotten.'
            raise HTTPException(404, message) from None

    def audit(self, audit_id: str) -> Audit:
        if not (folder := self.folder(audit_id)).completed:
            raise HTTPException(404, f"Audit {audit_id} has not finished, so it has no results.")
        (line,) = read_table(folder.table("audits")).to_pylist()
        return Audit(folder, line, read_log(self.store))

    def page(self, template: str, status: int = 200, /, **context: Any) -> HTMLResponse:
        shared = {"site": self, "to": addresses, "day_of": day_of}
        html = render(f"web/{template}.html", "woe_lib.flows.web", **shared, **context)
        return HTMLResponse(html, status)
