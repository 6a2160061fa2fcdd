"""Sends an alert when an audit crashes or is overdue, or when its failing findings change.

The store keeps, for each audit name, what was last announced and what is still to be delivered.
It never keeps the URL.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from pydantic import BaseModel

from woe_lib.audit.stages.publish import AuditOutcome
from woe_lib.checks.finding import Finding
from woe_lib.flows.serving.webhook import deliver
from woe_lib.hashing import digest
from woe_lib.report import words
from woe_lib.report.first_screen import first_screen
from woe_lib.report.results import load_results
from woe_lib.spec.audit import Spec
from woe_lib.store.access import lock, make_folder, storing
from woe_lib.store.attempts import reason_for
from woe_lib.store.layout import Store
from woe_lib.text import counted

_MOST_FINDINGS = 5
_MOST_WAITING = 20


class _Alerts(BaseModel):
    """What was last announced for one audit name, and the alerts that await delivery.

    A finding is identified by its check, not by its figures, which move a little every week.
    """

    failing: set[tuple[str, str | None, str | None]] = set()
    crash: str | None = None
    overdue_after: str | None = None
    waiting: list[str] = []


def announce(outcome: AuditOutcome, spec: Spec, store: Store, warn: Callable[[str], None]) -> None:
    """Sends an alert if the set of failing findings differs from the one last announced."""
    with _alerts(spec, store, warn) as alerts:
        now = {(found.code, found.explainer, found.hypothesis) for found in failing(outcome)}
        if now != alerts.failing:
            alerts.waiting.append(_change(outcome, store))
        alerts.failing, alerts.crash = now, None


@contextmanager
def errors_announced(spec: Spec, store: Store, warn: Callable[[str], None]) -> Iterator[None]:
    """Sends a crash alert if the block raises, and then lets the error through."""
    try:
        yield
    except Exception as error:
        notify_crash(spec, store, str(reason_for(error)), warn)
        raise


@contextmanager
def kill_announced(spec: Spec, store: Store, warn: Callable[[str], None]) -> Iterator[None]:
    """Sends a crash alert if SIGTERM ends the block. For a deployed run, the flow's hook does."""
    try:
        yield
    except BaseException as stop:
        if not isinstance(stop, Exception) and (reason := reason_for(stop)):
            notify_crash(spec, store, reason, warn)
        raise


def notify_crash(spec: Spec, store: Store, reason: str, warn: Callable[[str], None]) -> None:
    """Sends a crash alert, unless it would repeat the last one with no finished audit between."""
    with _alerts(spec, store, warn) as alerts:
        if reason != alerts.crash:
            title = f"CRASHED: the audit {_text(spec.name)} did not finish."
            alerts.waiting.append(f"{title}\n{_text(reason)}")
        alerts.crash = reason


def notify_overdue(specs: Iterable[Spec], store: Store, warn: Callable[[str], None]) -> None:
    """Sends one alert for each name that missed its schedule, until it is audited again."""
    from woe_lib.store.status import overdue

    late = {standing.name: standing for standing in overdue(store)}
    for spec in (spec for spec in specs if spec.name in late):
        standing = late[spec.name]
        due = f"{standing.next_due:%Y-%m-%d %H:%M %Z}"
        text = f"OVERDUE: the audit {_text(spec.name)} was due at {due}, and has not finished."
        with _alerts(spec, store, warn) as alerts:
            if alerts.overdue_after != str(standing.audit_id):
                warn(text)
                alerts.waiting.append(text)
            alerts.overdue_after = str(standing.audit_id)


def failing(outcome: AuditOutcome) -> list[Finding]:
    """Returns the failed findings that count towards the verdict."""
    return [finding for finding in outcome.findings if finding.gate and finding.status == "fail"]


def _change(outcome: AuditOutcome, store: Store) -> str:
    failures = failing(outcome)
    state = f"has {counted(len(failures), 'failing finding')}" if failures else "fails no more"
    lines = [f"{outcome.verdict.upper()}: the audit {_text(outcome.name)} {state}."]
    lines += map(_text, first_screen(load_results(store, outcome.audit_id)).as_lines())
    for finding in failures[:_MOST_FINDINGS]:
        about = words.subject(finding) or words.topic(finding)
        lines.append(f"• {_text(about)}: {_text(finding.message)} {_text(finding.next_step)}")
    report = f" Report: {_text(outcome.report)}" if outcome.report else ""
    return "\n".join([*lines, f"Audit {outcome.audit_id}.{report}"])


def _text(text: str) -> str:
    return words.one_line(text, 500)


@contextmanager
def _alerts(spec: Spec, store: Store, warn: Callable[[str], None]) -> Iterator[_Alerts]:
    """Yields the alert state to edit, then delivers what waits. No failure here fails an audit."""
    if spec.notify is None:
        yield _Alerts()
        return
    path = store.root / "alerts" / f"{digest(spec.name)[:32]}.json"
    alerts = _Alerts()
    with ExitStack() as held:
        # A full disk is a crash worth hearing of, so the alert goes out even with no record.
        with suppress(OSError, ValueError):
            store.create()
            make_folder(path.parent)
            held.enter_context(lock(path.with_suffix(".lock")))
            alerts = _Alerts.model_validate_json(path.read_bytes())
        yield alerts
        del alerts.waiting[:-_MOST_WAITING]
        _save(alerts, path)
        while alerts.waiting and deliver(alerts.waiting[0], spec.notify, warn):
            del alerts.waiting[0]
            _save(alerts, path)


def _save(alerts: _Alerts, path: Path) -> None:
    with suppress(OSError), storing(path) as draft:
        draft.write_text(alerts.model_dump_json(), "utf-8")
