"""`woe audit` and the flow, on a server that is already running."""

import base64
import json
import shutil
import socket
from itertools import pairwise

import pytest

from operations.harness import audit, eventually, loans_spec, logged_spec, receiving, run

pytestmark = pytest.mark.slow

NEVER_CACHED = ("compare with the baseline", "report")
DYING_EXPLAINER = """
import os
from pathlib import Path

def explain(predict, training, row, seed):
    if not Path("died").exists():
        Path("died").touch()
        os._exit(1)
    return range(len(row))
"""


def task_states(server, outcome):
    runs = server.of_run("task_runs", server.run_of(outcome["audit_id"]))
    return {task["name"]: task["state_name"] for task in runs}


def test_tasks_form_a_graph_and_are_cached_exactly_when_their_output_is_whole(server):
    spec = loans_spec(server.folder, "cached")
    first = audit(server.folder, spec, "--workers", 1)
    states = task_states(server, first)
    assert {"validate data", "train linear", "explain lime, rows 1-6, runs 1-5", "report"} < set(
        states
    )
    assert states["explain lime, rows 1-6, runs 1-5"] == "Completed"

    runs = server.of_run("task_runs", server.run_of(first["audit_id"]))
    stage = {task["id"]: task["task_key"].partition("-")[0] for task in runs}
    edges = {
        (stage[source["id"]], stage[task["id"]])
        for task in runs
        for source in task["task_inputs"]["upstream"]
    }
    chain = ["ValidateData", "TrainModel", "CheckModel", "PlanExplainer", "ExplainTile"]
    assert edges >= {
        *pairwise([*chain, "ExtractSets", "Aggregate", "Publish"]),
        ("ValidateData", "CheckModel"),
        ("ValidateData", "Aggregate"),
        ("PlanExplainer", "Aggregate"),
        ("ExtractSets", "FindRegions"),
        ("FindRegions", "Publish"),
        ("DeleteReasons", "Publish"),
        ("Aggregate", "CompareWithBaselines"),
        ("CompareWithBaselines", "Publish"),
    }
    started = {stage[task["id"]]: task["start_time"] for task in runs}
    assert [edge for edge in edges if started[edge[0]] >= started[edge[1]]] == []

    second = audit(server.folder, spec)
    assert (second["explanations_computed"], second["explanations_cached"]) == (0, 30)
    assert task_states(server, second) == dict.fromkeys(states, "Cached") | dict.fromkeys(
        NEVER_CACHED, "Completed"
    )

    for block in server.folder.glob("woe-store/cache/explain-*/tiles.parquet"):
        block.write_bytes(b"damaged")
    third = audit(server.folder, spec, "--workers", 1)
    assert third["explanations_computed"] == 30
    computed = {name for name, state in task_states(server, third).items() if state != "Cached"}
    assert computed == {"explain lime, rows 1-6, runs 1-5", *NEVER_CACHED}


def test_a_failing_verdict_completes_with_artifacts_and_an_event(server, tmp_path):
    spec = logged_spec(tmp_path, "failing", top="b")
    ended = run(tmp_path, "woe", "audit", spec, "--gate", "--json", PREFECT_API_URL=server.api)
    assert ended.returncode == 3
    outcome = json.loads(ended.stdout)
    flow_run = server.ended(server.run_of(outcome["audit_id"]))
    assert (flow_run["state_type"], flow_run["state_name"]) == ("COMPLETED", "VerdictFail")
    assert flow_run["name"].startswith("FAIL failing 20")

    artifacts = server.of_run("artifacts", flow_run["id"])
    shown = {found["type"]: found["data"] for found in artifacts}
    texts = {found["key"]: found["data"] for found in artifacts}
    assert shown["progress"] == 100
    assert texts["failing-summary"].startswith("# FAIL: failing")
    assert texts["failing-findings"].startswith("- **FAIL: alignment**")
    assert base64.b64decode(shown["image"].partition(",")[2]).startswith(b"\x89PNG")

    (event,) = eventually(lambda: server.events("failing"))
    assert event["event"] == "woe.audit.fail"
    assert event["payload"]["audit_id"] == outcome["audit_id"]
    assert [found["hypothesis"] for found in event["payload"]["failing"]] == ["<script>"]


def test_bad_input_is_one_message_and_is_not_retried(server, tmp_path):
    spec = logged_spec(tmp_path, "refused", top="b")
    (tmp_path / "refused.csv").write_text("row_id,b\n1,2\n")
    ended = run(tmp_path, "woe", "audit", spec, PREFECT_API_URL=server.api)
    assert (ended.returncode, ended.stdout) == (2, "")
    stage, message = ended.stderr.splitlines()
    assert stage == "Validating the data"
    assert message.startswith("woe: refused.yaml: ")

    (flow_run,) = server.post("flow_runs/filter", flow_runs={"name": {"like_": "refused 20"}})
    assert flow_run["state_name"] == "Failed"
    assert flow_run["state"]["message"] == message.removeprefix("woe: ")
    (task,) = server.of_run("task_runs", flow_run["id"])
    assert (task["state_name"], task["run_count"]) == ("Failed", 1)
    (event,) = eventually(lambda: server.events("refused"))
    assert event["event"] == "woe.audit.error"


def test_the_flow_retries_a_worker_that_dies_and_returns_the_outcome(server, tmp_path):
    (tmp_path / "dying.py").write_text(DYING_EXPLAINER)
    explainers = {"own": {"method": "python", "function": "dying:explain"}}
    spec = loans_spec(tmp_path, "dying", explainers=explainers)
    shutil.copy(tmp_path / "loans.csv", tmp_path / "week.csv")
    code = f"""
from woe_lib.flows import audit
outcome = audit({spec!r}, rows=2, runs=3, seed=1, data="week.csv")
print(outcome.audit_id, outcome.explanations_computed)
"""
    ended = run(tmp_path, "python", "-c", code, PREFECT_API_URL=server.api)
    assert ended.returncode == 0, ended.stderr
    audit_id, computed = ended.stdout.split()
    assert computed == "6"
    run_id = server.run_of(audit_id)
    tries = {task["name"]: task["run_count"] for task in server.of_run("task_runs", run_id)}
    assert tries["check engine of own"] == 2
    assert any("week.csv, seed 1" in str(a["data"]) for a in server.of_run("artifacts", run_id))


def test_a_server_that_is_down_is_refused_with_an_alert(tmp_path):
    with socket.socket() as closed, receiving() as webhook:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}/api"
        spec = logged_spec(tmp_path, "down", top="b", notify={"webhook_env": "HOOK"})
        ended = run(tmp_path, "woe", "audit", spec, PREFECT_API_URL=url, HOOK=webhook.url)
    (text,) = webhook.texts
    assert "cannot be reached" in text
    assert ended.returncode == 2
    (message,) = ended.stderr.splitlines()
    assert message.startswith("woe: PREFECT_API_URL names a server that cannot be reached.")
