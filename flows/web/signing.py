"""Serves the sign-off form, with the log of an audit name."""

from datetime import UTC, date, datetime
from urllib.parse import parse_qsl

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from woe_lib.checks.finding import Finding
from woe_lib.errors import InputError
from woe_lib.flows.web import addresses
from woe_lib.flows.web.site import Site
from woe_lib.store.signoffs import covering, sign, uncovered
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
        if decision == "exception":
            finding = _problems(audit).get(fields.get("finding", ""))
            if finding is None:
                raise InputError("choose the finding that the exception is for.")
            sign(
                site.store,
                audit_id,
                by=by,
                decision=decision,
                note=note,
                until=_day(fields.get("until", "")),
                code=finding.code,
                explainer=finding.explainer,
                hypothesis=finding.hypothesis,
            )
        else:
            sign(site.store, audit_id, by=by, decision=decision, note=note)
    except (InputError, OSError) as error:
        return _page(site, audit, fields, str(error))
    return RedirectResponse(addresses.audit(audit_id, "sign"), 303)


def _page(site: Site, audit: StoredAudit, fields: dict[str, str], refusal: str | None) -> Response:
    problems, exceptions = _problems(audit), audit.exceptions
    return site.page(
        "sign",
        422 if refusal else 200,
        audit=audit,
        problems=problems,
        excepted={key: covering(exceptions, finding) for key, finding in problems.items()},
        blocking=uncovered(exceptions, problems.values()),
        entries=[e for e in reversed(audit.log.entries) if e.name == audit.record.name],
        fields=fields,
        refusal=refusal,
        today=datetime.now(UTC).date(),
    )


def _problems(audit: StoredAudit) -> dict[str, Finding]:
    """Returns the failures and then the warnings, keyed by position, which is safe in a form."""
    found = [(str(at), finding) for at, finding in enumerate(audit.findings)]
    problems = [pair for pair in found if pair[1].status in ("fail", "warn")]
    return dict(sorted(problems, key=lambda pair: (not pair[1].gate, pair[1].status)))


def _day(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise InputError("give the last day of the exception, such as 2027-03-31.") from None
