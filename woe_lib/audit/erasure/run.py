"""Erases a person, or expires old audits, by one sequence of steps.

Each step leaves a store that verifies, and what shows where the people are goes last. So after a
kill or a full disk, the same command finishes the work.
"""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime, timedelta

from woe_lib.audit.erasure import traces
from woe_lib.audit.erasure.cached import Copies
from woe_lib.audit.erasure.plan import ErasurePlan, plan_erasure, plan_expiry, used_by
from woe_lib.audit.erasure.rewriting import claim_only, rewrite, settle
from woe_lib.errors import InputError
from woe_lib.hashing import file_digest
from woe_lib.report.page import page_html
from woe_lib.store import seals
from woe_lib.store.access import storing
from woe_lib.store.attempts import Attempt, is_running, pruning_lock
from woe_lib.store.cleanup import remove, unused_folders
from woe_lib.store.history import attempts, completed_audits
from woe_lib.store.layout import Store
from woe_lib.store.log import ERASURES, Log, Signoff, append, appending, read_log
from woe_lib.store.quotes import Quotes
from woe_lib.store.signoffs import checked_text
from woe_lib.store.stored_audit import FITTED, StoredAudit

_log = logging.getLogger(__name__)
# Prefect hears of an audit's results after the audit has finished.
_AFTERWARDS = timedelta(minutes=10)
# An alert or a state may shorten an error.
_ERROR_START = 60
_UNDER_WAY = ".erasing"


class BusyError(InputError):
    """An audit or another command is using the store's cache."""


@dataclass
class Done:
    """What an erasure or an expiry did: the lines that it logged, and the folders that it freed."""

    plan: ErasurePlan
    entries: list[Signoff] = field(default_factory=list)
    folders: int = 0


def erase(
    store: Store, row_id: str, *, by: str, note: str | None, waiting: Callable[[str], None]
) -> Done:
    """Removes one person from the store, once all running work has ended. `waiting` is told why."""
    by, note = erasure_texts(row_id, by, note)
    with _alone(store, waiting) as log:
        plan = plan_erasure(store, row_id)
        return _carry_out(store, log, plan, _entry("erased", by, note))


def erasure_texts(row_id: str, by: str, note: str | None) -> tuple[str, str]:
    """Returns `by` and `note` for the log. Raises InputError if either has the id."""
    if not row_id.strip():
        raise InputError("the id is empty. Give the person's value of `data.id`.")
    texts = checked_text("by", by), "" if note is None else checked_text("note", note)
    if any(map(Quotes(row_id).found_in, texts)):
        raise InputError(
            "`by` or `note` has the id, which the log would keep for good. Leave it out."
        )
    return texts


def expire(store: Store, today: date | None = None) -> Done | None:
    """Applies `retain_days`. Raises BusyError if something is due while other work is running."""
    if not store.exists:
        return None
    plan = plan_expiry(store, today)
    if not (plan.holders or plan.errors or _unfinished(store)):
        return None
    with _alone(store, None) as log:
        return _carry_out(
            store, log, plan_expiry(store, today), _entry("expired", "retain_days", "")
        )


def _unfinished(store: Store) -> bool:
    """Returns whether the last erasure or expiry was stopped before its end."""
    return (store.root / _UNDER_WAY).exists()


@contextmanager
def _alone(store: Store, waiting: Callable[[str], None] | None) -> Iterator[Log]:
    """Yields the log at a moment when nothing is running, and keeps anything from starting."""
    told = None
    while True:
        with appending(store) as log, pruning_lock(store):
            busy = [*filter(is_running, (*store.folders(), *store.leases()))]
            if not busy:
                for folder in store.folders():
                    settle(folder)
                yield log
                return
        what = f"audit {busy[0].audit_id}" if busy[0].exists else "another command"
        if waiting is None:
            raise BusyError(f"{what} is still running")
        if told != (told := what):
            waiting(f"Waiting for {what} to end, since it may hold this person too.")
        time.sleep(1)


def _entry(decision: str, by: str, note: str) -> Signoff:
    now = datetime.now(UTC)
    return Signoff(
        audit_id="", name=None, signed_at=now, signed_by=by, decision=decision, note=note
    )


def _carry_out(store: Store, log: Log, plan: ErasurePlan, entry: Signoff) -> Done:
    done = Done(plan)

    def record(line: Signoff) -> None:
        so_far = Log([*log.entries, *done.entries])
        done.entries.append(append(store, so_far, replace(line, signed_at=datetime.now(UTC))))

    with storing(store.root / _UNDER_WAY) as draft:
        draft.touch()
    cleared = _clear_texts(store, plan)
    for attempt in plan.errors:
        file = store.located(attempt.audit_id).attempt
        named = replace(entry, audit_id=attempt.audit_id, name=attempt.name)
        record(replace(named, rewrote={file.name: file_digest(file)}))
        traces.clear_error(store, attempt)
    _rewrite_audits(plan, entry, record)
    if (cleared or plan.holders) and not done.entries:
        record(entry)
    _blank_seals(store, plan.row_id)
    # Last, since whatever was done with the people is among them.
    for path in unused_folders(store):
        remove(path)
        done.folders += 1
    for home in ("audits/*", "seals", "prefect"):
        for path in store.root.glob(f"{home}/.*.tmp"):
            path.unlink()
    _draw_reports(store)
    (store.root / _UNDER_WAY).unlink()
    return done


def _clear_texts(store: Store, plan: ErasurePlan) -> bool:
    """Clears the alerts and Prefect's history, and returns whether either changed."""
    errors = [traces.error_of(store, attempt)[:_ERROR_START] for attempt in plan.errors]
    known = {i for quotes in plan.holders.values() for i in quotes.ids}
    anyone = replace(plan.quotes, ids=known)
    if plan.row_id is not None:
        alerts = traces.clear_alerts(store, anyone.found_in)
        return traces.clear_prefect(store, anyone.found_in) or alerts

    def quotes(text: str) -> bool:
        return anyone.found_in(text) or any(error in text for error in errors)

    old = [a for a in attempts(store) if a.audit_id in plan.holders or a in plan.errors]
    marks = [*errors, *(attempt.audit_id for attempt in old)]
    periods = [(a.started_at, (a.finished_at or a.started_at) + _AFTERWARDS) for a in old]
    alerts = traces.clear_alerts(store, quotes, lambda text: any(mark in text for mark in marks))
    return traces.clear_prefect(store, quotes, periods) or alerts


def _rewrite_audits(plan: ErasurePlan, entry: Signoff, record: Callable[[Signoff], None]) -> None:
    holders = [audit for audit in plan.audits if audit.id in plan.holders]
    suspect = {name for audit in holders for name in used_by(audit) if not name.startswith(FITTED)}
    copies = Copies(plan)

    def rank(audit: StoredAudit) -> tuple[bool, bool]:
        """Those that know the person by id come last, since the others are found through them."""
        found = (plan.data.get(name, ()) for name in used_by(audit))
        return audit.id in plan.holders, any(name.endswith("rows") for own in found for name in own)

    for audit in sorted(plan.audits, key=rank):
        own = replace(entry, audit_id=audit.id, name=audit.record.name)
        if audit.id not in plan.holders:
            if not suspect.isdisjoint(claimed := audit.folder.claimed()):
                needed = {folder.name for folder in audit.cache_folders()}
                claim_only(audit.folder, [n for n in claimed if n in needed or n not in suspect])
            note = (
                "Runs of people who were not in this audit were taken out of files that it shares."
            )
            own = replace(own, decision="erased", note=note)
        rewrite(audit, copies, own, record)


def _blank_seals(store: Store, row_id: str | None) -> None:
    for record in completed_audits(store):
        if (path := store.seal(record.audit_id)).exists():
            audit = StoredAudit(store, store.located(record.audit_id))
            if audit.expired:
                seals.blank(path, None)
            elif row_id is not None and row_id not in audit.row_ids:
                seals.blank(path, row_id)


def _draw_reports(store: Store) -> None:
    """Draws the reports that an erasure removed, which left their checksums."""
    rewritten = {entry.audit_id for entry in read_log(store).entries if entry.decision in ERASURES}
    for folder in map(store.located, sorted(rewritten - {""})):
        if folder.report_checksum.exists() and not folder.report.exists():
            try:
                Attempt(store, folder, {}).write_report(page_html(store, folder))
            except InputError as error:
                _log.warning("The report of audit %s cannot be drawn: %s", folder.audit_id, error)
