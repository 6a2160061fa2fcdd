"""Serves an audit's report, and the history that it belongs to."""

from collections import defaultdict
from functools import partial

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from woe_lib.flows.web import addresses
from woe_lib.flows.web.site import Site
from woe_lib.report.caveats import leniencies
from woe_lib.report.queries import lines
from woe_lib.store.history import attempts
from woe_lib.store.records import AuditRecord
from woe_lib.store.views import connect_to


def report(site: Site, request: Request, audit_id: str) -> Response:
    """Returns the page with an audit's report, or with its status if it has not completed."""
    if not (folder := site.folder(audit_id)).completed:
        with connect_to(site.store, [folder]) as views:
            line = AuditRecord.of(*lines(views, "from audits"))
        if line.status == "completed":
            return RedirectResponse(addresses.audit(audit_id))
        page = site.page("unfinished", line=line)
        page.headers.update({"Refresh": "5"} if line.status == "running" else {})
        return page
    audit = site.audit(audit_id)
    return site.page("report", audit=audit, body=site.reports.of(audit.record))


def history(site: Site, request: Request, audit_id: str) -> Response:
    """Returns the page that lists every attempt with this audit's name."""
    audit, everything = site.audit(audit_id), attempts(site.store)[::-1]
    name, others = audit.record.name, defaultdict(list)
    for line in everything:
        if line.status == "completed" and line.audit_id != audit_id:
            others[line.name].append(line)
    earlier = [line for line in reversed(others.get(name, [])) if line.order < audit.record.order]
    return site.page(
        "history",
        audit=audit,
        attempts=[line for line in everything if line.name == name],
        others=sorted(others.items(), key=lambda pair: (pair[0] != name, pair[0].casefold())),
        leniencies=partial(leniencies, earlier=earlier),
        signed=audit.log.last_decision,
    )
