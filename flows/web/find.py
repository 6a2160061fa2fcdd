"""Serves the search for one person in every audit."""

from contextlib import suppress

from starlette.requests import Request
from starlette.responses import Response

from woe_lib.errors import InputError
from woe_lib.flows.web.decisions import MOST_LISTED, Decision, read_decision, search
from woe_lib.flows.web.site import Site


def find(site: Site, request: Request) -> Response:
    """Returns the page that lists the decisions on the row that the query parameter `id` names."""
    row_id = request.query_params.get("id", "").strip()
    result = search(site.store, row_id) if row_id else None
    decisions: dict[tuple[str, str], Decision] = {}
    for audit, spelled in result.found[:MOST_LISTED] if result else ():
        # The row's own page will say what is wrong with it.
        with suppress(InputError, OSError):
            decisions[audit.audit_id, spelled] = read_decision(site.audit(audit.audit_id), spelled)
    return site.page("find", row_id=row_id, result=result, decisions=decisions)
