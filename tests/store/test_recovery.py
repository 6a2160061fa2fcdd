"""Real kills, dying workers, and what `forget` and `prune` leave. test_crashes.py has the rest."""

import io
import time

import numpy as np
import pytest

from support.logged import flip
from support.project import LOCAL
from woe_lib.store.attempts import Attempt
from woe_lib.store.history import earlier_audits

pytestmark = pytest.mark.slow

# The noise is seeded. With a file named `hold` or `die`, it waits or dies once a tile is stored.
METHOD = """
import os, pathlib, time
import numpy as np

HERE = pathlib.Path(__file__).parent

def noisy(predict, training, row, seed):
    if any(HERE.glob("woe-store/cache/explain-*")):
        if (HERE / "die").exists():
            (HERE / "die").unlink()
            os._exit(1)
        while (HERE / "hold").exists():
            (HERE / "holding").touch()
            time.sleep(0.05)
    return row + np.random.default_rng(seed).normal(size=len(row))
"""
NOISY = {"lime": {"method": "python", "function": "methods:noisy", "version": "1"}}


@pytest.fixture
def project(project):
    (project.folder / "methods.py").write_text(METHOD)
    return project


def undisturbed(project):
    """The same audit's values, from an empty store."""
    project.store.rename(project.folder / "set aside")
    return project.values(project.audit(explainers=NOISY))[1]


def test_a_killed_audit_shows_as_failed_and_a_rerun_resumes(project, in_process):
    (project.folder / "hold").touch()
    process = project.start("audit", project.spec(explainers=NOISY), *LOCAL)
    try:
        while not (project.folder / "holding").exists():
            assert process.poll() is None, process.communicate()
            time.sleep(0.05)
        assert project.sql("select status from audits") == [("running",)]
    finally:
        process.kill()
        (project.folder / "hold").unlink()
        process.communicate()
    assert project.sql("select status from audits") == [("failed",)]
    assert project.sql("from attributions") == []
    again = project.audit(explainers=NOISY)
    assert again["explanations_cached"] > 0 < again["explanations_computed"]
    np.testing.assert_array_equal(project.values(again)[1], undisturbed(project))


def test_a_dying_worker_is_replaced(project, monkeypatch):
    monkeypatch.setattr("woe_lib.tasks.execution.retries.RETRY_DELAYS", (0,))
    (project.folder / "die").touch()
    audit = project.audit(explainers=NOISY)
    assert not (project.folder / "die").exists()
    np.testing.assert_array_equal(project.values(audit)[1], undisturbed(project))


def test_a_worker_that_keeps_dying_is_one_message(project, monkeypatch):
    monkeypatch.setattr("woe_lib.tasks.execution.retries.RETRY_DELAYS", ())
    (project.folder / "die").touch()
    ran = project.woe("audit", project.spec(explainers=NOISY), *LOCAL)
    assert ran.code == 1
    assert ran.err.splitlines()[-1].startswith('woe: A worker died during "explain lime')


def test_a_damaged_cache_file_is_recomputed(project, in_process):
    first = project.audit(explainers=NOISY)
    expected = project.values(first)[1]
    flipped, removed, _ = sorted(project.store.glob("cache/explain-*/tiles.parquet"))
    flip(flipped)
    removed.unlink()
    next(project.store.glob("cache/*/model/model.joblib")).write_bytes(b"")
    assert project.sql("select count(*) from evidence") == [(6,)]
    assert project.audit(explainers=NOISY)["explanations_computed"] == 80
    np.testing.assert_array_equal(project.values(first)[1], expected)
    assert project.woe("verify").code == 0


def test_a_running_audit_survives_another_writer_a_prune_and_a_forget(history, monkeypatch):
    publishing, seen = Attempt.publishing, []

    def meanwhile(attempt):
        monkeypatch.setattr(Attempt, "publishing", publishing)
        seen.append(history.woe("forget", attempt.folder.audit_id, "--yes").err)
        seen.append(history.woe("forget", history.passed, "--yes").err)
        seen.append(history.woe("prune").out)
        history.audit(name="other")
        return publishing(attempt)

    monkeypatch.setattr(Attempt, "publishing", meanwhile)
    history.audit(seed=2, baseline=history.passed)
    assert "is still running" in seen[0] and "is the baseline" in seen[1]
    assert "in 0 folders" in seen[2]
    assert history.sql("select count(*) from attributions group by audit_id") == [(270,)] * 4


@pytest.mark.parametrize("reader", ["analyses.drift.baselines", "report.history"])
def test_forgetting_an_audit_while_another_reads_it(history, monkeypatch, reader):
    """The earlier audit goes just after it was listed as whole."""

    def then_forget(store, audit):
        found = earlier_audits(store, audit)
        if found[-1].audit_id == history.failed:
            assert history.woe("forget", history.failed, "--yes").code == 0
        return found

    monkeypatch.setattr(f"woe_lib.{reader}.earlier_audits", then_forget)
    audit = history.audit(seed=2)
    assert audit["report"]
    assert history.sql("select audit_id from signoffs") == [(history.failed,)]
    baseline = history.passed if reader == "analyses.drift.baselines" else history.failed
    query = "select distinct baseline_id from drift where audit_id = ?"
    assert history.sql(query, audit["audit_id"]) == [(baseline,)]


def test_prune_frees_only_what_forget_left_unused(history):
    expected = history.sql("from attributions where audit_id = ? order by all", history.passed)
    assert "in 0 folders" in history.woe("prune").out
    assert history.woe("forget", history.failed, "--yes").code == 0
    before = set(history.store.glob("cache/*"))
    listed = history.woe("prune", "--dry-run").out.splitlines()[:-1]
    assert set(history.store.glob("cache/*")) == before
    history.woe("prune")
    assert {str(p) for p in before - set(history.store.glob("cache/*"))} == set(listed) != set()
    assert history.sql("from attributions order by all") == expected
    assert history.audit()["explanations_computed"] == 0


def test_forget_asks_first(history, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("n\n"))
    assert history.woe("forget", history.passed).code == 1
    assert history.sql("select count(*) from audits") == [(2,)]


def test_prune_leaves_the_users_own_folders(history):
    names = ("cache/vectors", "leases/2025", "audits/.a.tmp", "audits/2025-01-31")
    theirs = [history.store / name for name in names]
    for folder in theirs:
        folder.mkdir(parents=True)
    for audit_id in (history.passed, history.failed):
        history.woe("forget", audit_id, "--yes")
    assert history.woe("prune").code == 0
    assert sorted(history.store.glob("*/*/")) == sorted(theirs)
