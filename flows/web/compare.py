"""Shows any two audits side by side."""

from collections import defaultdict

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from woe_lib.flows.web import addresses
from woe_lib.flows.web.openings import opening_of
from woe_lib.flows.web.site import Site, exceptions_for
from woe_lib.report.caveats import leniencies
from woe_lib.report.changes import spec_changes
from woe_lib.report.first_screen import in_brief
from woe_lib.report.queries import lines
from woe_lib.sql import query
from woe_lib.store.history import completed_audits
from woe_lib.store.integrity import require_undamaged
from woe_lib.store.schemas import Line
from woe_lib.store.stored_audit import StoredAudit
from woe_lib.store.views import connect_to

_MOST_MOVES = 10


def chosen(site: Site, request: Request) -> Response:
    """Redirects the comparison form to the page for its two audits, with the earlier one first."""
    audits = (site.audit(request.query_params.get(key, "")) for key in ("a", "b"))
    before, now = sorted(audits, key=lambda audit: audit.record.order)
    return RedirectResponse(addresses.compare(before.id, now.id), 303)


def compare(site: Site, request: Request, before: str, now: str) -> Response:
    """Returns the page that compares the specs, results and reasons of two audits."""
    first, second = site.audit(before), site.audit(now)
    folders, pair = [*dict.fromkeys((first.folder, second.folder))], {"before": before, "now": now}
    for folder in folders:
        require_undamaged(site.store, folder)
    with connect_to(site.store, folders) as views:
        checks = lines(views, query("page/changed_checks"), drift=True, **pair)
        moves = lines(views, query("web/reason_moves"), most=_MOST_MOVES, **pair)
        shared = lines(views, query("web/shared_rows"), **pair) if _same_ids(first, second) else []
    cells = [{each.key: each for each in audit.verdicts} for audit in (first, second)]
    names = {audit.record.name for audit in (first, second)}
    histories = {name: completed_audits(site.store, name) for name in names}
    versions = [audit.record.versions for audit in (first, second)]
    return site.page(
        "compare",
        first=first,
        second=second,
        exceptions=[*dict.fromkeys(exceptions_for(first) + exceptions_for(second))],
        changes=spec_changes(first.record, second.record),
        libraries=[
            (library, version, versions[1][library])
            for library, version in versions[0].items()
            if versions[1].get(library, version) != version
        ],
        results=[(key, *(own.get(key) for own in cells)) for key in cells[1] | cells[0]],
        shared={(line["explainer"], line["hypothesis"]): line for line in shared},
        checks=_by_fault(checks),
        openings=[opening_of(first), opening_of(second)],
        moves=moves,
        caveats=[
            leniencies(
                each,
                [line for line in histories[each.record.name] if line.order < each.record.order],
            )
            for each in (first, second)
        ],
    )


def _by_fault(checks: list[Line]) -> list[Line]:
    """Returns one line for the checks of a code that changed alike."""
    alike = defaultdict(list)
    for check in checks:
        alike[check["code"], check["before"], check["now"]].append(check)
    return [
        each[0] | {"checks": each, "seen": in_brief(code, each[0]["message"] or "")}
        for (code, *_), each in alike.items()
    ]


def _same_ids(first: StoredAudit, second: StoredAudit) -> bool:
    """Returns whether an id means the same row in both. Without `data.id` it is only a position."""
    named = all(audit.spec.data.id for audit in (first, second))
    hashed = first.record.audit_data_hash
    return named or (hashed is not None and hashed == second.record.audit_data_hash)
