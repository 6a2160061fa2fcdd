"""Reports each audit name's latest verdict, its sign-off, and when it is next due."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from woe_lib.spec.audit import Spec
from woe_lib.store.gate import gate_of
from woe_lib.store.history import attempts
from woe_lib.store.layout import Store
from woe_lib.store.log import Log, Signoff, read_log
from woe_lib.store.races import retry_if_audit_deleted
from woe_lib.store.records import AuditRecord
from woe_lib.store.stored_audit import StoredAudit

# How long after its time a scheduled audit may start.
GRACE = timedelta(hours=1)
_TREND = 12


@dataclass(frozen=True, kw_only=True)
class AuditStatus:
    """The status of a name, from its latest audit, or its latest attempt if none completed.

    verdict: None if none completed, and "damaged" if the latest is.
    age_days: since the day that it is about.
    trend: (audit id, day, verdict) of the last completed audits, oldest first.
    signoff: the last decision on this audit.
    exceptions: those in force for the name.
    blocked: the gate is shut, for the reasons in `shut_by`.
    excepted: an exception covers all the findings that would shut it.
    error: the damage, or why the last attempt, or one since this audit, failed.
    next_due: the first scheduled time after it started.
    """

    name: str
    owner: str | None
    audit_id: str
    verdict: str | None
    as_of: date
    started_at: datetime
    age_days: int
    trend: list[tuple[str, date, str]]
    signoff: Signoff | None
    exceptions: list[Signoff]
    blocked: bool
    shut_by: list[str]
    excepted: bool
    running: bool
    error: str | None
    schedule: str | None
    next_due: datetime | None
    overdue: bool


def statuses(
    store: Store, now: datetime | None = None, audits: list[AuditRecord] | None = None
) -> list[AuditStatus]:
    """Returns the status of each audit name, with those that need attention first.

    `audits` are the store's `attempts`, if the caller has read them already.
    """
    moment = (now or datetime.now(UTC)).astimezone(UTC)

    def read() -> list[AuditStatus]:
        by_name, log = defaultdict(list), read_log(store)
        for audit in audits or attempts(store):
            by_name[audit.name].append(audit)
        found = (_standing(store, name, own, log, moment) for name, own in by_name.items())
        return sorted(found, key=_urgency)

    return retry_if_audit_deleted(store, read)


def overdue(store: Store, now: datetime | None = None) -> list[AuditStatus]:
    """Returns the status of each audit name that has missed its schedule."""
    return [standing for standing in statuses(store, now) if standing.overdue]


def _standing(
    store: Store, name: str, own: list[AuditRecord], log: Log, now: datetime
) -> AuditStatus:
    # A cancelled attempt changes nothing: it neither fails a name nor clears an earlier failure.
    own = [audit for audit in own if audit.status != "cancelled"] or own
    finished = [audit for audit in own if audit.status in ("completed", "damaged")]
    latest = (finished or own)[-1]
    verdict = "damaged" if latest.status == "damaged" else latest.verdict
    since = [audit for audit in own[own.index(latest) :] if audit.status != "completed"]
    running = any(audit.status == "running" for audit in since)
    exceptions = log.exceptions(name, now.date())
    ended = [audit for audit in own if audit.status != "running"]
    last = sorted(ended, key=lambda audit: audit.started_at)[-1:]
    error = next((audit.error for audit in (*last, *reversed(since)) if audit.error), None)
    gate, shut_by = None, ["no audit has completed"]
    if verdict == "damaged":
        error, shut_by = latest.error, ["its latest audit is damaged"]
    elif finished:
        audit = StoredAudit(store, store.located(latest.audit_id))
        vars(audit).update(record=latest, log=log)
        gate = gate_of(audit)
        shut_by = gate.reasons + (["the last attempt failed"] if error else [])
    spec = own[-1].spec if own[-1].spec_json else None
    due = next_time(spec, (latest if finished else own[0]).started_at)
    # An audit that is running is late only once the next one is due as well.
    deadline = due and (next_time(spec, due) if running else due)
    completed = [audit for audit in finished if audit.status == "completed"]
    return AuditStatus(
        name=name,
        owner=own[-1].owner,
        audit_id=latest.audit_id,
        verdict=verdict,
        as_of=latest.as_of,
        started_at=latest.started_at,
        age_days=max(0, (now.date() - latest.as_of).days),
        trend=[(a.audit_id, a.as_of, a.verdict) for a in completed[-_TREND:]],
        signoff=log.last_decision(latest.audit_id),
        exceptions=exceptions,
        blocked=bool(shut_by),
        shut_by=shut_by,
        excepted=bool(gate and gate.excepted and not gate.findings),
        running=running,
        error=error,
        schedule=spec.schedule if spec else None,
        next_due=due,
        overdue=deadline is not None and now > deadline + GRACE,
    )


def next_time(spec: Spec | None, after: datetime) -> datetime | None:
    """Returns the first time in the spec's schedule after `after`, if there is one."""
    from croniter import CroniterError, croniter

    if spec and spec.schedule:
        # A schedule may never fall due, as on 30 February.
        with suppress(CroniterError, ZoneInfoNotFoundError):
            start = after.astimezone(ZoneInfo(spec.timezone))
            due: datetime = croniter(spec.schedule, start).get_next(datetime)
            return due.astimezone(UTC)
    return None


def _urgency(standing: AuditStatus) -> tuple[object, ...]:
    decision = standing.signoff and standing.signoff.decision
    needs = (
        standing.blocked,
        standing.overdue,
        standing.error is not None,
        decision == "reject",
        standing.verdict != "pass",
        decision is None,
    )
    return *(not need for need in needs), standing.name.casefold()
