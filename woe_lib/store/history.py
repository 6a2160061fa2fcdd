"""Lists the attempts in a store in history order: by `as_of`, then by when they ran."""

from dataclasses import replace
from datetime import timedelta

from woe_lib.store.integrity import survey
from woe_lib.store.layout import Store
from woe_lib.store.races import retry_if_audit_deleted
from woe_lib.store.records import AuditRecord
from woe_lib.store.verified import remembering
from woe_lib.store.views import connect_to_audits

# The completed audits of the store that was last read. They never change, and a server asks often.
_known: dict[tuple[str, int], AuditRecord] = {}


def attempts(store: Store, name: str | None = None) -> list[AuditRecord]:
    """Returns every attempt, oldest first, whether running, completed, failed or damaged."""
    audits = retry_if_audit_deleted(store, lambda: _read(store, name))
    return sorted((each for each in audits if name in (None, each.name)), key=lambda a: a.order)


def completed_audits(store: Store, name: str | None = None) -> list[AuditRecord]:
    """Returns the completed audits that are not damaged, oldest first."""
    return [audit for audit in attempts(store, name) if audit.status == "completed"]


def earlier_audits(store: Store, audit: AuditRecord) -> list[AuditRecord]:
    """Returns the completed audits of the same name that come before `audit`, oldest first."""
    return [each for each in completed_audits(store, audit.name) if each.order < audit.order]


def first_try(store: Store, audit: AuditRecord) -> str:
    """Returns the id of the attempt that `audit` resumes, or else its own.

    That is the first of its name, in the last day, since which none has completed.
    """
    first, since = audit, audit.started_at - timedelta(days=1)
    for other in sorted(attempts(store, audit.name), key=lambda a: a.started_at, reverse=True):
        if other.status in ("completed", "damaged") or other.started_at < since:
            break
        first = other
    return first.audit_id


def _read(store: Store, name: str | None) -> list[AuditRecord]:
    global _known
    known = _known
    # An audit's name never changes, so those that are known to have another are not looked at.
    others = {key: each for key, each in known.items() if name not in (None, each.name)}
    with remembering(store.root) as verified:
        found = survey(store.folders(but={each.audit_id for each in others.values()}), verified)
    keys = {f: (f.audit_id, f.table("audits").stat().st_ctime_ns) for f in found.whole}
    lines = {folder.audit_id: known[key] for folder, key in keys.items() if key in known}
    unread = {folder: names for folder, names in found.whole.items() if keys[folder] not in known}
    if unread or found.recorded or found.damaged:
        with connect_to_audits(replace(found, whole=unread)) as views:
            read = views.sql("from audits").to_arrow_table().to_pylist()
        lines |= {line["audit_id"]: AuditRecord.of(line) for line in read}
    _known = others | {key: lines[f.audit_id] for f, key in keys.items() if f.audit_id in lines}
    return list(lines.values())
