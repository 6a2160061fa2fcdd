"""Serves the sign-off form, with the log of an audit name."""

from datetime import UTC, date, datetime
from typing import Any
from urllib.parse import parse_qsl

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from woe_lib.checks.finding import Finding
from woe_lib.errors import InputError
from woe_lib.flows.web import addresses
from woe_lib.flows.web.site import Site
from woe_lib.store.gate import covering, exceptable, gate_of
from woe_lib.store.log import Signoff
from woe_lib.store.signoffs import sign
from woe_lib.store.stored_audit import StoredAudit

_MOST_BYTES = 200_000


def form(site: Site, request: Request, audit_id: str) -> Response:
    """Returns the empty sign-off form of an audit."""
    return _page(site, site.audit(audit_id), {}, None)


async def read_form(request: Request) -> dict[str, str]:
    """Returns the fields of a posted form. Raises HTTPException 413 if it is too long."""
    body = b""
    async for chunk in request.stream():
        if len(body := body + chunk) > _MOST_BYTES:
            raise HTTPException(413, "The form is too long. Shorten the note.")
    return dict(parse_qsl(body.decode(errors="replace")))


def submit(site: Site, fields: dict[str, str], audit_id: str) -> Response:
    """Records a decision and redirects, or returns the form again with the reason for refusal."""
    audit, decision = site.audit(audit_id), fields.get("decision", "")
    by, note = fields.get("by", ""), fields.get("note", "").replace("\r\n", "\n")
    try:
        sign(site.store, audit_id, by=by, decision=decision, note=note, **_terms(audit, fields))
    except (InputError, OSError) as error:
        return _page(site, audit, fields, str(error))
    return RedirectResponse(addresses.audit(audit_id, "sign"), 303)


def _page(site: Site, audit: StoredAudit, fields: dict[str, str], refusal: str | None) -> Response:
    problems = _problems(audit)
    return site.page(
        "sign",
        422 if refusal else 200,
        audit=audit,
        problems=problems,
        excepted={key: covering(audit, finding) for key, finding in problems.items()},
        gate=gate_of(audit),
        entries=[e for e in reversed(audit.log.entries) if e.name == audit.record.name],
        fields=fields,
        refusal=refusal,
        today=datetime.now(UTC).date(),
    )


def _problems(audit: StoredAudit) -> dict[str, Finding]:
    """Returns what an exception can be signed for, keyed by position, which is safe in a form."""
    return {str(at): finding for at, finding in enumerate(exceptable(audit))}


def _terms(audit: StoredAudit, fields: dict[str, str]) -> dict[str, Any]:
    """Returns the arguments of `sign` that say which exception is granted or ended."""
    about: Finding | Signoff | None
    until = None
    if fields.get("decision") == "exception":
        if not (about := _problems(audit).get(fields.get("finding", ""))):
            raise InputError("choose the finding that the exception is for.")
        until = _day(fields.get("until", ""))
    elif fields.get("decision") == "end_exception":
        in_force = {each.hash: each for each in audit.exceptions}
        if not (about := in_force.get(fields.get("exception", ""))):
            raise InputError("choose an exception that is in force.")
    else:
        return {}
    names = {"code": about.code, "explainer": about.explainer, "hypothesis": about.hypothesis}
    return names | {"until": until}


def _day(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise InputError("give the last day of the exception, such as 2027-03-31.") from None
