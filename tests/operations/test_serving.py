"""The deployments of `woe serve`, in the API and in the browser."""

import re
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from urllib.parse import urlsplit

import httpx
import pytest

import woe_lib
from operations.harness import (
    PATIENCE,
    alive,
    eventually,
    held_process,
    held_spec,
    logged_spec,
    run,
    started,
    starting_process,
)

pytestmark = pytest.mark.slow


@pytest.fixture
def hold(server):
    (folder := server.folder / "hold").mkdir()
    yield folder
    shutil.rmtree(folder)


def audit_line(server, columns):
    with woe_lib.connect(server.folder / "woe-store") as views:
        return views.sql(f"select {columns} from audits order by started_at desc").fetchall()[0]


def test_the_form_starts_an_audit_that_leads_to_a_row_and_a_sign_off(server, browser):
    from playwright.sync_api import TimeoutError, expect

    page = browser.new_page()
    page.set_default_timeout(PATIENCE * 1000)
    page.route(lambda url: not url.startswith(server.ui), lambda route: route.abort())
    page.goto(f"{server.ui}/v2/deployments/deployment/{server.deployment('form')['id']}/run")
    page.get_by_role("textbox", name="rows").fill("3")
    page.get_by_role("textbox", name="runs").fill("1,000")
    page.get_by_role("textbox", name="label").fill("Month-end")

    def submitted():
        """The form ignores a click while it is checking what was typed."""
        page.wait_for_timeout(2000)
        if not (runs := server.runs("form")):
            with suppress(TimeoutError):
                page.get_by_role("button", name="Submit").click(timeout=5000)
        return runs

    flow_run, *_ = eventually(submitted)
    name = server.ended(flow_run["id"])["name"]
    assert re.fullmatch(r"FAIL form [\d :-]+ \(Month-end, rows 3, runs 1,000\)", name)
    assert audit_line(server, "spec ->> 'runs'") == ("1000",)

    page.goto(f"{server.ui}/v2/runs/flow-run/{flow_run['id']}")
    page.get_by_text("VerdictFail").first.wait_for()
    page.get_by_role("tab", name="Artifacts").click()
    page.get_by_text("Finished: 100%").wait_for()
    page.get_by_text("form-summary").click()
    page.get_by_role("heading", name="FAIL: form").wait_for()
    expect(page.get_by_role("cell", name="0 of 3")).to_be_visible()
    expect(page.get_by_role("cell", name="<script>", exact=True)).to_be_visible()

    page.goto(f"{server.ui}/v2/runs/flow-run/{flow_run['id']}")
    page.get_by_role("tab", name="Artifacts").click()
    page.get_by_text("form-report").click()
    report = page.get_by_role("link", name="Open the report").get_attribute("href")
    assert any(report in line["message"] for line in server.logs(flow_run["id"]))

    page.unroute_all()
    page.goto(report)
    page.locator('.report a[href*="/row"]').first.click()
    expect(page.locator("h1")).to_contain_text("Row ")
    page.get_by_label("Audit", exact=True).get_by_role("link", name="Sign-off").click()
    page.get_by_label("Reject").check()
    page.get_by_label("Your name").fill("Validator")
    page.get_by_label("Note").fill("The first reason is the wrong one.")
    page.get_by_role("button", name="Record the decision").click()
    expect(page.locator("#log")).to_contain_text("The first reason is the wrong one.")
    with woe_lib.connect(server.folder / "woe-store") as views:
        assert views.sql("select decision from signoffs").fetchall() == [("reject",)]
    page.close()


@pytest.mark.parametrize(
    ("parameters", "words"),
    [
        ({"rows": "fifty"}, "parameter rows is 'fifty'"),
        ({"runs": "fifty"}, "runs is 'fifty'. It must be a number from 1 to 10,000, or `auto`."),
        ({"runs": "-5"}, "parameter runs is"),
        ({"store": "woe-stroe"}, 'parameter store is "woe-stroe"'),
    ],
)
def test_a_slip_in_the_form_is_refused_by_name(server, parameters, words):
    ended = server.ended(server.start("weekly", **parameters))
    assert (ended["state_name"], words in ended["state"]["message"]) == ("Failed", True)
    assert ended["name"].startswith("weekly 20")
    assert not (server.folder / "woe-stroe").exists()


def test_the_gate_fails_the_run_and_its_log_is_an_account_of_the_audit(server):
    path = f"deployments/{server.deployment('form')['id']}/create_flow_run"
    made = server.post(path, name="month-end", parameters={"gate": True, "rows": "ALL"})
    ended = server.ended(made["id"])
    assert re.fullmatch(r"FAIL form [\d :-]+ \(rows ALL\)", ended["name"])
    assert (ended["state_type"], ended["state_name"]) == ("FAILED", "VerdictFail")
    said = server.said(made["id"])
    spec = server.folder / "form.yaml"
    assert f'Auditing {spec}, with rows ALL. It was submitted as "month-end".' in said
    assert {"Validating the data", "Explaining"} <= set(said)
    assert any(line.startswith("FAIL") and "<script>" in line for line in said)
    assert [line for line in said if line.startswith("Finished in state")] == said[-1:]
    assert len(said) == len(set(said)) < 20


def test_no_submission_is_lost_while_the_database_is_busy(server):
    path = f"deployments/{server.deployment('held')['id']}/create_flow_run"
    later = {"type": "SCHEDULED", "state_details": {"scheduled_time": "2100-01-01T00:00:00Z"}}
    with ThreadPoolExecutor(7) as threads:
        made = set(threads.map(lambda _: server.post(path, state=later)["id"], range(35)))
    assert len(made & {each["id"] for each in server.runs("held")}) == 35


def test_a_deployment_has_its_spec_s_schedule_and_reads_the_spec_afresh(server):
    (scheduled,) = server.deployment("weekly")["schedules"]
    assert (scheduled["schedule"]["cron"], scheduled["schedule"]["timezone"]) == (
        "0 6 * * 1",
        "Asia/Tokyo",
    )
    logged_spec(server.folder, "weekly", top="c", rows=2)
    server.ended(server.start("weekly"))
    assert audit_line(server, "name, verdict, row_count") == ("weekly", "fail", 2)


def test_runs_of_one_spec_do_not_overlap_and_cancelling_stops_the_workers(server, hold):
    alerts = len(server.webhook.texts)
    first = server.start("held")
    worker = held_process(hold)
    second = server.start("held")
    eventually(lambda: server.of_run("flow_runs", second)[0]["state_name"].startswith("Awaiting"))
    for run_id in (second, first):
        server.post(f"flow_runs/{run_id}/set_state", state={"type": "CANCELLING"})
        assert server.ended(run_id)["state_type"] == "CANCELLED"
    eventually(lambda: not alive(worker))
    assert [line["message"] for line in server.logs(first) if line["level"] >= 40] == []
    assert audit_line(server, "name, status, error") == ("held", "cancelled", None)
    assert "Traceback" not in (server.folder / "serve.log").read_text()
    assert "CRASHED" not in {each["state_type"] for each in server.of_run("task_runs", first)}
    assert len(server.webhook.texts) == alerts


def test_a_run_that_is_cancelled_as_it_starts_is_no_crash(server, hold):
    alerts = len(server.webhook.texts)
    run_id = server.start("held")
    process = starting_process(server.process, "spawn_main")
    server.post(f"flow_runs/{run_id}/set_state", state={"type": "CANCELLING"})
    assert server.ended(run_id)["state_type"] == "CANCELLED"
    assert (alive(process), server.webhook.texts[alerts:]) == (False, [])


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_a_run_that_is_killed_is_a_crash_and_sends_one_alert(server, hold, how):
    alerts = len(server.webhook.texts)
    run_id = server.start("held")
    worker = held_process(hold)
    (process := worker.parent()).send_signal(how)
    assert server.ended(run_id)["state_type"] == "CRASHED"
    eventually(lambda: not alive(worker) and not alive(process))
    (text,) = eventually(lambda: server.webhook.texts[alerts:])
    assert text.startswith("CRASHED: the audit held ")
    assert audit_line(server, "name, status") == ("held", "failed")


@pytest.mark.parametrize(
    ("how", "state", "status"),
    [(signal.SIGINT, "CANCELLED", "cancelled"), (signal.SIGTERM, "CRASHED", "failed")],
)
def test_ctrl_c_cancels_the_command_and_sigterm_kills_it(server, hold, how, state, status):
    alerts, log = len(server.webhook.texts), server.folder / "audit.log"
    spec = held_spec(server.folder, status, notify={"webhook_env": "HOOK"})
    command = ("woe", "audit", spec, "--workers", 1)
    with started(server.folder, log, *command, HOLD=hold, HOOK=server.webhook.url) as process:
        held_process(hold)
        process.send_signal(how)
        assert process.wait(PATIENCE) == (130 if how == signal.SIGINT else -how)
    assert "Traceback" not in log.read_text()
    (flow_run,) = server.post("flow_runs/filter", flow_runs={"name": {"like_": f"{status} 20"}})
    assert (flow_run["state_type"], audit_line(server, "status")) == (state, (status,))
    crashed = any("Crash detected!" in line for line in server.said(flow_run["id"]))
    assert crashed == len(server.webhook.texts[alerts:]) == (how == signal.SIGTERM)


def test_other_web_pages_may_not_call_the_api(server):
    def allowed(origin):
        asking = {"Origin": origin, "Access-Control-Request-Method": "POST"}
        return httpx.options(f"{server.api}/flow_runs/filter", headers=asking).is_success

    assert allowed(server.ui)
    assert not allowed("https://example.com")


def test_a_taken_store_port_or_name_or_an_odd_schedule_is_refused(server):
    def refusal(*arguments):
        ended = run(server.folder, "woe", "serve", "form.yaml", *arguments)
        assert ended.returncode == 2
        (message,) = ended.stderr.splitlines()
        return message

    assert "already runs on the store" in refusal()
    assert "Give another --port" in refusal("--store", "other", "--port", urlsplit(server.ui).port)
    assert 'both be served as "form"' in refusal("form.yaml")
    assert "Prefect does not take" in refusal(
        logged_spec(server.folder, "last", top="b", schedule="0 6 LW * *")
    )
