"""Serves the sign-off form, with the log of an audit name."""

import os
from datetime import UTC, date, datetime
from threading import Lock
from typing import Any
from urllib.parse import parse_qsl

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from woe_lib.checks.finding import Finding
from woe_lib.errors import InputError
from woe_lib.flows.web import addresses
from woe_lib.flows.web.access import HEADER_VARIABLE
from woe_lib.flows.web.openings import opening_of
from woe_lib.flows.web.site import Site
from woe_lib.report.caveats import leniencies
from woe_lib.report.changes import spec_changes
from woe_lib.report.first_screen import untested
from woe_lib.store.gate import covering, exceptable, gate_of
from woe_lib.store.history import earlier_audits
from woe_lib.store.log import DECISIONS, Signoff
from woe_lib.store.signoffs import checked_text, sign
from woe_lib.store.stored_audit import StoredAudit

_MOST_BYTES = 200_000
_NAMES = {"by": "Your name", "note": "The note"}
# The second click of a double click waits here, and then finds the line of the first.
_SUBMITTING = Lock()


def form(site: Site, request: Request, audit_id: str) -> Response:
    """Returns the empty sign-off form of an audit, with the receipt that the URL names."""
    return _page(site, request, site.audit(audit_id), {}, {})


async def read_form(request: Request) -> dict[str, str]:
    """Returns the fields of a posted form. Raises HTTPException 413 if it is too long."""
    body = b""
    async for chunk in request.stream():
        if len(body := body + chunk) > _MOST_BYTES:
            raise HTTPException(413, "The form is too long. Shorten the note.")
    fields = parse_qsl(body.decode(errors="replace"))
    return {name: text.replace("\r\n", "\n") for name, text in fields}


def submit(site: Site, request: Request, fields: dict[str, str], audit_id: str) -> Response:
    """Records a decision once and redirects, or returns the form again with all that is wrong."""
    header, name = _signer(request)
    fields = fields | ({"by": name} if header else {})
    with _SUBMITTING:
        audit = site.audit(audit_id)
        terms, errors = _terms(audit, fields)
        if header and not name:
            errors["by"] = f"The proxy sent no name in {header}. Log in through it."
        if not errors:
            try:
                entry = _recorded(audit, fields, terms) or _sign(audit, terms, header)
            except (InputError, OSError) as error:
                errors[""] = str(error)
            else:
                return RedirectResponse(addresses.audit(audit_id, "sign", receipt=entry.hash), 303)
    return _page(site, request, audit, fields, errors)


def _signer(request: Request) -> tuple[str | None, str]:
    """Returns the header in which a proxy names the user, if one is set up, and the name in it."""
    if not (header := os.environ.get(HEADER_VARIABLE)):
        return None, ""
    # A proxy that adds its header to the browser's own puts it last.
    name = [b"", *(value for key, value in request.headers.raw if key == header.lower().encode())][
        -1
    ]
    try:
        return header, name.decode().strip()
    except UnicodeDecodeError:
        return header, name.decode("latin-1").strip()


def _page(
    site: Site, request: Request, audit: StoredAudit, fields: dict[str, str], errors: dict[str, str]
) -> Response:
    problems, earlier = _problems(audit), earlier_audits(site.store, audit.record)
    entries = [e for e in reversed(audit.log.entries) if e.name == audit.record.name]
    # One exception covers all the findings that have the same code, explainer and hypothesis.
    choices = {(f.code, f.explainer, f.hypothesis): at for at, f in reversed(problems.items())}
    header, name = _signer(request)
    return site.page(
        "sign",
        422 if errors else 200,
        audit=audit,
        opening=opening_of(audit),
        untested=untested(audit),
        caveats=leniencies(audit, earlier),
        loosened=[
            c for each in earlier[-1:] for c in spec_changes(each, audit.record) if c.loosened
        ],
        problems=problems,
        choices=[*choices.values()],
        excepted={key: covering(audit, finding) for key, finding in problems.items()},
        gate=gate_of(audit),
        entries=entries,
        receipt=next((e for e in entries if e.hash == request.query_params.get("receipt")), None),
        fields=fields,
        errors=errors,
        header=header,
        signer=name,
    )


def _problems(audit: StoredAudit) -> dict[str, Finding]:
    """Returns what an exception can be signed for, keyed by position, which is safe in a form."""
    return {str(at): finding for at, finding in enumerate(exceptable(audit))}


def _terms(audit: StoredAudit, fields: dict[str, str]) -> tuple[dict[str, Any], dict[str, str]]:
    """Returns the arguments of `sign` that a form gives, and what is wrong with each field."""
    decision, errors = fields.get("decision", ""), {}
    terms: dict[str, Any] = {"decision": decision}
    about: Finding | Signoff | None = None
    if decision not in DECISIONS:
        errors["decision"] = "Choose a decision."
    elif decision == "exception":
        if not (about := _problems(audit).get(fields.get("finding", ""))):
            errors["finding"] = "Choose the finding that the exception is for."
        try:
            terms["until"] = date.fromisoformat(fields.get("until", ""))
            if terms["until"] < datetime.now(UTC).date():
                errors["until"] = "That last day has passed. Give today or later."
        except ValueError:
            errors["until"] = "Give the last day of the exception, such as 2027-03-31."
    elif decision == "end_exception":
        granted = {e.hash: e for e in audit.log.entries if e.decision == "exception"}
        if not (about := granted.get(fields.get("exception", ""))):
            errors["exception"] = "Choose an exception that is in force."
    for field, name in _NAMES.items():
        try:
            terms[field] = checked_text(field, fields.get(field, ""))
        except InputError as error:
            errors[field] = str(error).replace(f"`{field}`", name)
    if about:
        terms |= {"code": about.code, "explainer": about.explainer, "hypothesis": about.hypothesis}
    return terms, errors


def _recorded(audit: StoredAudit, fields: dict[str, str], terms: dict[str, Any]) -> Signoff | None:
    """Returns the audit's last line if this same form made it, since it was shown."""
    hashes = ["start", *(entry.hash for entry in audit.log.entries)]
    since = (
        audit.log.entries[hashes.index(shown) :]
        if (shown := fields.get("head", "")) in hashes
        else []
    )
    for entry in [each for each in since if each.audit_id == audit.id][-1:]:
        if terms.items() <= (vars(entry) | {"by": entry.signed_by}).items():
            return entry
    return None


def _sign(audit: StoredAudit, terms: dict[str, Any], header: str | None) -> Signoff:
    if terms["decision"] == "end_exception":
        key = terms["code"], terms["explainer"], terms["hypothesis"]
        if all(each.key != key for each in audit.exceptions):
            raise InputError("that exception is no longer in force.")
    return sign(audit.store, audit.id, name_from=header, **terms)
