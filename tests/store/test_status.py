import asyncio
import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, timedelta

import pytest

from support.logged import FAILING
from support.project import LOCAL
from woe_lib.spec.audit import Spec
from woe_lib.store import status
from woe_lib.store.attempts import attempting
from woe_lib.store.history import completed_audits
from woe_lib.store.layout import Store

pytestmark = pytest.mark.usefixtures("blank_reports")


def test_a_month_filled_in_later_takes_its_place_in_the_history(logged):
    march = logged.audit(as_of="2025-03-31")["audit_id"]
    january = logged.audit(as_of="2025-01-31")["audit_id"]
    ran = logged.attempt("--as-of", "2025-02-28", as_of="2020-01-01")
    february = json.loads(ran.out)["audit_id"]
    in_order = [january, february, march]
    assert [audit.audit_id for audit in completed_audits(Store(logged.store))] == in_order
    history = json.loads(logged.woe("sql", "history", "--format", "json").out)
    assert [line["audit_id"] for line in history] == in_order[::-1]
    assert logged.sql("select audit_id, as_of from latest_audits") == [(march, date(2025, 3, 31))]
    assert logged.sql("select distinct audit_id, baseline_id from drift") == [(february, january)]
    assert logged.sql("select count(distinct spec_hash) from audits") == [(1,)]


@pytest.mark.parametrize(
    ("day", "words"), [("31/01/2025", "must be a date"), ("2999-01-01", "not come")]
)
def test_as_of_is_a_day_that_has_come(logged, day, words):
    ran = logged.attempt("--as-of", day)
    assert (ran.code, "as_of" in ran.err, words in ran.err) == (2, True, True)


def test_the_record_has_the_owner_the_day_and_the_specs_own_text(logged):
    spec = logged.folder / logged.spec(owner="Crédit")
    spec.write_text(f"# Approved in März\n{spec.read_text()}\n", "utf-8")
    assert logged.woe("audit", spec, *LOCAL).code == 0
    query = "select owner, as_of = started_at::date, spec_text from audits"
    assert logged.sql(query) == [("Crédit", True, spec.read_text("utf-8"))]


def test_status_puts_what_needs_attention_first(history):
    history.sign(history.audit(name="cards")["audit_id"])
    history.attempt(name="never", hypotheses={"too many": {"top_k": 9}})
    ran = history.woe("status", "--json", "--gate")
    lines = [
        (
            line["name"],
            line["owner"],
            line["blocked"],
            line["signoff"] and line["signoff"]["decision"],
        )
        for line in json.loads(ran.out)
    ]
    assert lines == [
        ("never", None, True, None),
        ("loans", "Validator", True, None),
        ("cards", None, False, "approve"),
    ]
    assert (ran.code, "top_k" in ran.err, history.woe("status").code) == (3, True, 0)


def test_a_cancel_changes_no_status_and_a_kill_does(logged):
    logged.audit()
    store = Store(logged.store)

    def after(stop):
        with pytest.raises(stop), attempting(store, name="loans"):
            raise stop
        return status.statuses(store)

    assert status.statuses(store) == after(KeyboardInterrupt)
    assert logged.sql("select status, error from audits where verdict is null") == [
        ("cancelled", None)
    ]
    (killed,) = after(SystemExit)
    assert (killed.blocked, "told to end" in killed.error) == (True, True)
    assert after(KeyboardInterrupt) == [killed]


def test_an_empty_store_passes_no_gate(logged):
    assert (logged.woe("status", "--json").out, logged.woe("status", "--gate").code) == ("[]\n", 2)


def test_an_audit_is_overdue_an_hour_after_its_time_unless_it_is_running(logged):
    logged.audit(schedule="0 6 * * *", timezone="Asia/Tokyo")
    store = Store(logged.store)
    (standing,) = status.statuses(store)
    due, hour = standing.next_due, timedelta(hours=1)
    assert (due.hour, due.minute) == (21, 0) and 0 * hour < due - standing.started_at <= 24 * hour
    assert [len(status.overdue(store, due + n * hour)) for n in (1, 1.1)] == [0, 1]
    # Neither a month filled in nor a failed attempt is the audit that was due.
    logged.audit(as_of="2025-01-31", hypotheses=FAILING)
    logged.attempt(schedule="0 6 * * *", timezone="Asia/Tokyo", hypotheses={"h": {"top_k": 9}})
    assert [each.audit_id for each in status.overdue(store, due + 2 * hour)] == [standing.audit_id]
    with attempting(store, name="loans", spec=completed_audits(store)[-1].spec_json):
        assert [len(status.overdue(store, due + n * hour)) for n in (2, 26)] == [0, 1]


@pytest.mark.parametrize("cron", ["@weekly", "0 6 * * sat-sun", "0 6 1,15 * mon", "0 9 L * *"])
def test_the_next_time_is_the_one_that_prefect_schedules(cron):
    from prefect.server.schemas.schedules import CronSchedule

    # The clocks go forward on the next day.
    start, zone = datetime(2025, 3, 29, 12, 30, tzinfo=UTC), "Europe/Berlin"
    dates = CronSchedule(cron=cron, timezone=zone).get_dates(1, start=start)
    # After a browser test, Playwright's loop is running in this thread.
    with ThreadPoolExecutor() as thread:
        (theirs,) = thread.submit(asyncio.run, dates).result()
    assert status.next_time(Spec.model_construct(schedule=cron, timezone=zone), start) == theirs
