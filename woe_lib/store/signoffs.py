"""Records decisions on audits, and finds the failures that an exception lets through the gate."""

import unicodedata
from collections.abc import Iterable
from datetime import UTC, date, datetime

from woe_lib.checks.finding import Finding
from woe_lib.errors import InputError, suggest
from woe_lib.hashing import digest, file_digest
from woe_lib.store.integrity import require_undamaged
from woe_lib.store.layout import AuditFolder, Store
from woe_lib.store.log import DECISIONS, Signoff, append, appending, read_log
from woe_lib.store.stored_audit import StoredAudit

_LONGEST = {"by": 200, "note": 10_000}


def sign(
    store: Store,
    audit_id: str,
    *,
    by: str,
    decision: str,
    note: str,
    until: date | None = None,
    code: str | None = None,
    explainer: str | None = None,
    hypothesis: str | None = None,
) -> Signoff:
    """Adds a decision to the log and returns it. An exception lasts through `until`, in UTC."""
    if decision not in DECISIONS:
        raise InputError(f'the decision "{decision}" is unknown. {suggest(decision, DECISIONS)}')
    folder, now = store.folder(audit_id), datetime.now(UTC)
    if not folder.completed:
        raise InputError(f"audit {audit_id} has not finished, so it has nothing to sign.")
    by, note = checked_text("by", by), checked_text("note", note)
    require_undamaged(store, folder)
    audit = StoredAudit(store, folder)
    if decision == "exception":
        _check_exception(audit, now.date(), until, code, explainer, hypothesis)
    elif until or code or explainer or hypothesis:
        raise InputError(
            f"a decision to {decision} is about the whole audit. Leave out `until`, `finding`, "
            "`explainer` and `hypothesis`, or make the decision `exception`."
        )
    with appending(store) as log:
        entry = Signoff(
            audit_id=audit_id,
            name=audit.record.name,
            signed_at=datetime.now(UTC),
            signed_by=by,
            decision=decision,
            note=note,
            code=code,
            explainer=explainer or None,
            hypothesis=hypothesis or None,
            until=until,
            results=results_digest(folder),
        )
        return append(store, log, entry)


def covering(exceptions: Iterable[Signoff], finding: Finding) -> Signoff | None:
    """Returns the exception that covers a finding, or None."""
    own = (
        each
        for each in exceptions
        if each.code == finding.code
        and each.explainer in (None, finding.explainer)
        and each.hypothesis in (None, finding.hypothesis)
    )
    return next(own, None)


def uncovered(exceptions: list[Signoff], findings: Iterable[Finding]) -> list[Finding]:
    """Returns the failures that count towards the verdict and that no exception covers."""
    return [f for f in findings if f.gate and f.status == "fail" and not covering(exceptions, f)]


def blocking(store: Store, name: str, findings: Iterable[Finding]) -> list[Finding]:
    """Returns the failures that close the gate today: those that count and have no exception."""
    return uncovered(read_log(store).exceptions(name), findings)


def results_digest(folder: AuditFolder) -> str:
    """Returns one checksum over all of an audit's result tables."""
    return digest({file.name: file_digest(file) for file in folder.results.glob("[!.]*.parquet")})


def checked_text(field: str, text: str) -> str:
    """Returns a `by` or `note` stripped. Raises InputError if it is empty, too long or invalid."""
    if not (text := text.strip()):
        wanted = "who decided" if field == "by" else "why"
        raise InputError(f"`{field}` is empty. Say {wanted}: the log keeps it for good.")
    if len(text) > _LONGEST[field]:
        raise InputError(
            f"`{field}` has {len(text):,} characters. The limit is {_LONGEST[field]:,}."
        )
    if any(unicodedata.category(character) == "Cs" for character in text):
        raise InputError(f"`{field}` is not valid text. Give it as UTF-8.")
    return text


def _check_exception(
    audit: StoredAudit,
    today: date,
    until: date | None,
    code: str | None,
    explainer: str | None,
    hypothesis: str | None,
) -> None:
    if not until or not code:
        raise InputError("an exception needs `until`, its last day, and `finding`, a code.")
    if until < today:
        raise InputError(f"`until` is {until}, which has passed. Give {today} or later.")
    problems = [f for f in audit.findings if f.is_problem]
    for key, given in (("code", code), ("explainer", explainer), ("hypothesis", hypothesis)):
        known = sorted({getattr(finding, key) for finding in problems} - {None})
        if given and given not in known:
            narrowed = "" if key == "code" else f" `{code}`"
            advice = suggest(given, known) if known else "None has one."
            raise InputError(
                f"no{narrowed} failure or warning of audit {audit.id} has the {key} "
                f'"{given}". {advice}'
            )
        problems = [f for f in problems if not given or getattr(f, key) == given]
