"""Servers that start and stop: the temporary one, and `woe serve` with its schedule."""

import os
import re
import shutil
import signal
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import httpx
import psutil
import pytest

from operations.harness import (
    PATIENCE,
    SECRET,
    alive,
    descendants,
    eventually,
    held_process,
    held_spec,
    logged,
    logged_spec,
    receiving,
    run,
    serving,
    started,
    starting_process,
)
from woe_lib.store.history import attempts
from woe_lib.store.layout import Store
from woe_lib.store.status import statuses

pytestmark = pytest.mark.slow


def test_two_first_audits_are_quiet_and_lose_no_history(tmp_path):
    specs = [logged_spec(tmp_path, name, top="<script>") for name in ("one", "two")]
    # What a first start that was killed leaves behind.
    (home := tmp_path / "woe-store" / "prefect").mkdir(parents=True)
    (home / "unfinished").touch()
    (home / "prefect.db").write_text("half a database")
    with receiving() as proxy, ThreadPoolExecutor() as threads:
        proxy.status = 502
        theirs = {
            "http_proxy": proxy.url,
            "no_proxy": "intranet",
            "PREFECT_API_DATABASE_CONNECTION_URL": f"sqlite+aiosqlite:///{tmp_path}/theirs.db",
        }
        command = ("woe", "audit", "--workers", 1)
        both = threads.map(lambda spec: run(tmp_path, *command, spec, **theirs), specs)
    assert not (tmp_path / "theirs.db").exists()
    for ended in both:
        assert ended.stderr.splitlines()[:5] == [
            "Starting a temporary Prefect server",
            "Validating the data",
            "Explaining",
            "Weighing the runs",
            "Aggregating",
        ]
        assert ended.stderr.endswith("Writing the report\n")
        assert ended.stdout.startswith("PASS")
    assert (home / "server.log").read_text() == ""
    with closing(sqlite3.connect(home / "prefect.db")) as history:
        tasks = history.execute("select state_type, count(*) from task_run group by 1").fetchall()
        events = history.execute("select event from events where event like 'woe.%'").fetchall()
    assert [(state, count >= 10) for state, count in tasks] == [("COMPLETED", True)]
    assert events == [("woe.audit.pass",)] * 2


def test_a_missing_file_is_refused_before_a_server_starts(tmp_path):
    spec = logged_spec(tmp_path, "gone", top="b")
    (tmp_path / "gone.csv").unlink()
    ended = run(tmp_path, "woe", "audit", spec)
    assert ended.returncode == 2
    stage, message = ended.stderr.splitlines()
    assert (stage, "gone.csv" in message) == ("Validating the data", True)
    assert not (tmp_path / "woe-store" / "prefect").exists()


def test_nothing_outlives_an_audit_that_is_killed(tmp_path):
    with started(tmp_path, "log", "woe", "audit", logged_spec(tmp_path, "a", top="b")) as process:
        logged(process, tmp_path / "log", "(temporary Prefect server)")
        family = descendants(process)
        assert any("woe_lib.flows.serving.server_process" in member.cmdline() for member in family)
        process.kill()
        eventually(lambda: not any(map(alive, family)))


def test_ctrl_c_is_quiet_while_a_worker_is_starting(tmp_path):
    command = ("woe", "audit", held_spec(tmp_path, "a"), "--no-prefect")
    with started(tmp_path, "log", *command) as process:
        starting_process(process, "execution.worker")
        os.killpg(process.pid, signal.SIGINT)
        assert process.wait(PATIENCE) == 130
    assert (tmp_path / "log").read_text() == "Validating the data\n"


def test_a_schedule_runs_and_ctrl_c_stops_everything_but_the_history(tmp_path):
    (hold := tmp_path / "hold").mkdir()
    specs = [
        logged_spec(tmp_path, "often", top="<script>", schedule="* * * * *"),
        held_spec(tmp_path, "held", notify={"webhook_env": "HOOK"}),
        logged_spec(tmp_path, "left", top="b", notify={"webhook_env": "HOOK"}),
        logged_spec(tmp_path, "weekly", top="b", schedule="0 6 1 1 *"),
        held_spec(tmp_path, "starting", notify={"webhook_env": "HOOK"}),
    ]
    with receiving() as webhook, serving(tmp_path, *specs, HOLD=hold, HOOK=webhook.url) as server:
        held = server.start("held")
        held_process(hold)
        scheduled, *_ = eventually(
            lambda: [each for each in server.runs("often") if each["state_name"] == "Completed"]
        )
        assert scheduled["auto_scheduled"]
        # What days without power leave: runs that fell due meanwhile.
        later = {"type": "SCHEDULED", "state_details": {"scheduled_time": "2100-01-01T00:00:00Z"}}
        missed = [
            server.post(
                f"deployments/{server.deployment('weekly')['id']}/create_flow_run", state=later
            )["id"]
            for _ in range(3)
        ]

        (from_the_spec,) = server.deployment("weekly")["schedules"]
        schedules = f"deployments/{server.deployment('weekly')['id']}/schedules"
        server.request("PATCH", f"{schedules}/{from_the_spec['id']}", {"active": False})
        server.request("POST", schedules, [{"schedule": {"cron": "0 7 1 1 *"}}])

        starting = server.start("starting")
        starting_process(server.process, "spawn_main")
        family = descendants(server.process)
        os.killpg(server.process.pid, signal.SIGINT)
        assert server.process.wait(PATIENCE) == 0
        eventually(lambda: not any(map(alive, family)))
        assert not re.search("Traceback|(?i:crash)|ERROR", (tmp_path / "serve.log").read_text())
        assert webhook.texts == []
    assert [each.error for each in statuses(Store.open(tmp_path / "woe-store")) if each.error] == []

    with serving(tmp_path, specs[2], HOOK=webhook.url) as server:
        # What a power cut leaves: a run that holds its deployment's slot, and has no process.
        left = server.post(
            f"deployments/{server.deployment('left')['id']}/create_flow_run", state=later
        )["id"]
        server.post(f"flow_runs/{left}/set_state", state={"type": "PENDING"})
        assert server.deployment("left")["global_concurrency_limit"]["active_slots"] == 1
        for member in (family := [server.process, *descendants(server.process)]):
            with suppress(psutil.NoSuchProcess):
                member.kill()
        server.process.wait(PATIENCE)
        eventually(lambda: not any(map(alive, family[1:])))

    with closing(sqlite3.connect(tmp_path / "woe-store/prefect/prefect.db")) as history, history:
        for day, run_id in enumerate(missed, 1):
            due = f"2020-01-0{day} 06:00:00.000000"
            history.execute(
                "update flow_run set auto_scheduled = 1, expected_start_time = ?, "
                "next_scheduled_start_time = ? where id = ?",
                (due, due, run_id),
            )

    with (
        receiving() as webhook,
        serving(tmp_path, *specs[1:], HOLD=hold, HOOK=webhook.url, WOE_PASSWORD=SECRET) as server,
    ):
        for address in (f"{server.api}/flows/count", server.app):
            assert httpx.post(address).status_code in (401, 403)
        server.auth = ("woe", SECRET)
        endings = [server.ended(run_id)["state_type"] for run_id in missed]
        assert endings == ["CANCELLED", "CANCELLED", "COMPLETED"]
        kept = server.deployment("weekly")["schedules"]
        assert {each["schedule"]["cron"]: each["active"] for each in kept} == {
            "0 6 1 1 *": False,
            "0 7 1 1 *": True,
        }
        announced = (tmp_path / "serve.log").read_text()
        assert ('"0 7 1 1 *"' in announced, '"0 6 1 1 *"' in announced) == (True, False)
        assert server.ended(left)["state_type"] == "CRASHED"
        assert server.deployment("left")["global_concurrency_limit"]["active_slots"] == 0
        (text,) = webhook.texts
        assert text.startswith("CRASHED: the audit left ")
        assert server.ended(scheduled["id"])["name"].startswith("PASS often")
        assert {server.ended(each)["state_type"] for each in (held, starting)} == {"CANCELLED"}
        assert server.deployment("often")["paused"]
        assert not server.deployment("held")["paused"]

        # systemd stops a service by sending SIGTERM to all its processes at once.
        shutil.rmtree(hold)
        hold.mkdir()
        server.start("held")
        held_process(hold)
        for member in (*(family := descendants(server.process)), server.process):
            with suppress(psutil.NoSuchProcess):
                member.terminate()
        assert server.process.wait(PATIENCE) == 0
        eventually(lambda: not any(map(alive, family)))
        assert len(webhook.texts) == 1
    held_attempts = attempts(Store.open(tmp_path / "woe-store"), "held")
    assert [each.status for each in held_attempts] == ["cancelled"] * 2
