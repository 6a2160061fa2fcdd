"""Serves an audit's tables as workbooks and CSV files, and its report as one HTML file."""

import io
from collections.abc import Iterator
from contextlib import ExitStack
from tempfile import TemporaryFile

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response, StreamingResponse

from woe_lib.errors import InputError
from woe_lib.flows.web.site import Site
from woe_lib.report.page import page_html
from woe_lib.sql import query
from woe_lib.store.export import MOST_SHEET_LINES, write_csv, write_xlsx
from woe_lib.store.stored_audit import StoredAudit
from woe_lib.store.views import connect_audit

_TABLES = {
    "findings": "Every check, with its result and what to do",
    "verdicts": "Each hypothesis under each explainer, over all rows",
    "wrong_reasons": "Each faulty letter, with what that person should have been told",
    "evidence": "Each row's verdict, agreement, weight of evidence and reasons",
    "row_values": "Each row's inputs",
    "contributions": "Each row's signed reasons, in order",
    "swaps": "For each row, which reason took the place of which",
    "reasons": "How often each feature is a reason",
    "segments": "The results for each segment",
    "signoffs": "The decisions on this audit",
}
_XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
_CHUNK_BYTES = 1 << 20


def listing(site: Site, request: Request, audit_id: str) -> Response:
    """Returns the page that lists an audit's downloads."""
    return site.page("downloads", audit=site.audit(audit_id), tables=_TABLES)


def report(site: Site, request: Request, audit_id: str) -> Response:
    """Returns an audit's HTML report as a download."""
    audit = site.audit(audit_id)
    return HTMLResponse(page_html(site.store, audit.folder), headers=_saved(audit, "report.html"))


def table(site: Site, request: Request, audit_id: str, file: str) -> Response:
    """Returns an audit's lines of one view as a download, in the format that `file` ends with."""
    view, _, extension = file.partition(".")
    if view not in _TABLES or extension not in ("csv", "xlsx"):
        raise HTTPException(404, f'There is no download named "{file}".')
    lines = f"(\n{query('web/evidence')})" if view == "evidence" else view
    own = f"from {lines} where audit_id = $audit"
    return table_response(site, site.audit(audit_id), file, own, {"audit": audit_id})


def table_response(
    site: Site, audit: StoredAudit, name: str, sql: str, parameters: dict[str, str]
) -> Response:
    """Returns a query's result as a download, in CSV or as a workbook, as its `name` says.

    The file is written in full before it is sent, so an error cannot pass for a shorter table.
    """
    with ExitStack() as stack:
        file = stack.enter_context(TemporaryFile())
        with connect_audit(site.store, audit.folder) as views:
            if workbook := name.endswith(".xlsx"):
                counting = f"select count(*) from (\n{sql})"
                if views.execute(counting, parameters).fetchall()[0][0] > MOST_SHEET_LINES:
                    raise InputError(f"a sheet holds only {MOST_SHEET_LINES:,} rows. Take the CSV.")
                write_xlsx(views.execute(sql, parameters), file)
            else:
                text = io.TextIOWrapper(file, "utf-8", newline="")
                write_csv(views.execute(sql, parameters), text, in_words=True)
                text.detach()
        headers = _saved(audit, name) | {"Content-Length": str(file.tell())}
        opened = stack.pop_all()

    def chunks() -> Iterator[bytes]:
        with opened:
            file.seek(0)
            while chunk := file.read(_CHUNK_BYTES):
                yield chunk

    return StreamingResponse(
        chunks(), media_type=_XLSX if workbook else "text/csv", headers=headers
    )


def _saved(audit: StoredAudit, name: str) -> dict[str, str]:
    return {"Content-Disposition": f'attachment; filename="{audit.id}-{name}"'}
