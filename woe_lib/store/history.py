"""The lines of `audits`, in the order of a history: by `as_of`, then by when they ran."""

from datetime import UTC, date, datetime
from typing import Any

from woe_lib.store.layout import Store
from woe_lib.store.races import despite_removals
from woe_lib.store.views import connect_to_audits

Line = dict[str, Any]


def day_of(audit: Line) -> date:
    """The day that an audit is about. Format 1 has no `as_of`."""
    day: date = audit.get("as_of") or audit["started_at"].astimezone(UTC).date()
    return day


def order(audit: Line) -> tuple[date, datetime]:
    """A sort key. In SQL it is `audit_order(as_of, started_at)`."""
    return day_of(audit), audit["started_at"]


def attempts(store: Store, name: str | None = None) -> list[Line]:
    """Oldest first, whether running, completed, failed or damaged."""

    def read() -> list[Line]:
        with connect_to_audits(store) as views:
            audits = views.sql("from audits where $1::varchar is null or name = $1", params=[name])
            return sorted(audits.to_arrow_table().to_pylist(), key=order)

    return despite_removals(store, read)


def completed_audits(store: Store, name: str | None = None) -> list[Line]:
    """Oldest first, without those that are damaged."""
    return [audit for audit in attempts(store, name) if audit["status"] == "completed"]


def earlier_audits(store: Store, audit: Line) -> list[Line]:
    """The completed audits of the same name that come before `audit`, oldest first."""
    return [each for each in completed_audits(store, audit["name"]) if order(each) < order(audit)]
