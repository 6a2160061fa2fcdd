"""prefect.yaml and the example in data/, used as docs/operations.md says."""

import runpy
import shutil

import pytest

import woe_lib
from operations.harness import ROOT, run

pytestmark = pytest.mark.slow


def test_a_worker_runs_the_deployment(server, tmp_path):
    shutil.copy(ROOT / "prefect.yaml", tmp_path)
    shutil.copytree(ROOT / "data", tmp_path / "data")

    def prefect(command):
        ended = run(tmp_path, "prefect", *command.split(), PREFECT_API_URL=server.api)
        assert ended.returncode == 0, ended.stdout + ended.stderr

    prefect("work-pool create woe --type process")
    prefect("--no-prompt deploy --all")
    (scheduled,) = server.deployment("weekly-loans")["schedules"]
    assert scheduled["schedule"]["cron"] == "0 6 * * 1"
    run_id = server.start("weekly-loans", rows=3, runs=4)
    prefect("worker start --pool woe --run-once")

    ended = server.ended(run_id)
    with woe_lib.connect(tmp_path / "woe-store") as views:
        audits = views.sql("select name, status, explanations_computed from audits").fetchall()
        ((verdict,),) = views.sql("select verdict from audits").fetchall()
    assert ended["state_type"] == ("FAILED" if verdict == "fail" else "COMPLETED")
    assert audits == [("loans", "completed", 24)]


def test_the_sample_is_what_its_script_makes():
    loans = runpy.run_path(str(ROOT / "data" / "make_loans.py"))["make_loans"]()
    assert loans.to_csv(index=False) == (ROOT / "data" / "loans.csv").read_text()
