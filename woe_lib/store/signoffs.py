"""Records decisions on audits."""

import unicodedata
from datetime import UTC, date, datetime
from pathlib import Path

from woe_lib.errors import InputError, suggest
from woe_lib.hashing import digest, file_digest
from woe_lib.store.gate import exceptable, subject
from woe_lib.store.integrity import require_undamaged
from woe_lib.store.layout import Store
from woe_lib.store.log import DECISIONS, Signoff, append, appending
from woe_lib.store.seals import seal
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
    name_from: str | None = None,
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
    elif decision == "end_exception":
        if until or not code:
            raise InputError("to end an exception, give its `finding`, and no `until`.")
    elif until or code or explainer or hypothesis:
        raise InputError(
            f"a decision to {decision} is about the whole audit. Leave out `until`, `finding`, "
            "`explainer` and `hypothesis`, or make the decision `exception`."
        )
    with appending(store) as log:
        if decision == "end_exception":
            named = (code, explainer or None, hypothesis or None)
            code, explainer, hypothesis = _to_end(log.exceptions(audit.record.name), named).key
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
            name_from=name_from,
            results=digest(table_digests(folder.results)),
            seal=seal(store, folder),
        )
        return append(store, log, entry)


def table_digests(results: Path) -> dict[str, str]:
    """Returns the checksum of each table in a folder of results, by its file's name."""
    return {file.name: file_digest(file) for file in results.glob("[!.]*.parquet")}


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
    problems = exceptable(audit)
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


def _to_end(in_force: list[Signoff], named: tuple[str | None, ...]) -> Signoff:
    """Returns the exception that has just these names, or else the only one that has them."""
    found = [each for each in in_force if each.key == named] or [
        each
        for each in in_force
        if all(given in (None, own) for given, own in zip(named, each.key, strict=True))
    ]
    if len(found) == 1:
        return found[0]
    if found:
        raise InputError(
            f"{len(found)} exceptions fit: {'; '.join(map(subject, found))}. Name one with "
            "`hypothesis` and `explainer`."
        )
    known = "; ".join(map(subject, in_force)) or "none"
    raise InputError(f"no such exception is in force for this audit's name. In force: {known}.")
