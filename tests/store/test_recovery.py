"""Kills, full disks, dying workers and damaged files lose nothing."""

import io
import json
import resource
import time

import numpy as np
import psutil
import pytest

from support.project import LOCAL

# The noise is seeded. While a file named `hold` or `die` exists, the fifth row waits or is fatal.
METHOD = """
import os, pathlib, time
import numpy as np

HERE = pathlib.Path(__file__).parent
calls = 0

def noisy(predict, training, row, seed):
    global calls
    calls += 1
    if calls > 90 and (HERE / "hold").exists():
        (HERE / "holding").touch()
        while (HERE / "hold").exists():
            time.sleep(0.05)
    if calls > 50 and (HERE / "die").exists():
        (HERE / "die").unlink()
        os._exit(1)
    return row + np.random.default_rng(seed).normal(size=len(row))
"""
NOISY = {"lime": {"method": "python", "function": "methods:noisy", "version": "1"}}


@pytest.fixture
def project(project):
    (project.folder / "methods.py").write_text(METHOD)
    return project


def held_audit(project, **changes):
    """An audit in another process, which has finished two blocks and is waiting in a third."""
    (project.folder / "hold").touch()
    process = project.start("audit", project.spec(explainers=NOISY, **changes), *LOCAL, "--json")
    while not (project.folder / "holding").exists():
        assert process.poll() is None, process.communicate()
        time.sleep(0.05)
    return process


def undisturbed(project, **changes):
    """The same audit's values, from an empty store."""
    project.store.rename(project.folder / "set aside")
    return project.values(project.audit(explainers=NOISY, **changes))[1]


def test_a_killed_audit_shows_as_failed_and_a_rerun_resumes(project):
    first = project.audit()
    process = held_audit(project)
    assert project.sql("select status from audits order by started_at") == [
        ("completed",),
        ("running",),
    ]
    process.kill()
    process.communicate()
    (project.folder / "hold").unlink()
    assert project.sql("select status from audits order by started_at") == [
        ("completed",),
        ("failed",),
    ]
    assert project.sql("select distinct audit_id from attributions") == [(first["audit_id"],)]
    again = project.audit(explainers=NOISY)
    assert (again["explanations_cached"], again["explanations_computed"]) == (80, 40)
    np.testing.assert_array_equal(project.values(again)[1], undisturbed(project))


def test_a_running_audit_survives_another_writer_a_prune_and_a_forget(project):
    process = held_audit(project)
    ((running,),) = project.sql("select audit_id from audits")
    other = project.audit(name="other")
    assert project.woe("forget", running, "--yes").code == 2
    assert "0.0 MB in 0 folders" in project.woe("prune").out
    (project.folder / "hold").unlink()
    out, err = process.communicate()
    assert process.returncode == 0, err
    counts = project.sql("select audit_id, count(*) from attributions group by all")
    assert dict(counts) == {json.loads(out)["audit_id"]: 600, other["audit_id"]: 600}


def test_a_dying_worker_is_replaced(project):
    (project.folder / "die").touch()
    spec = project.spec(explainers=NOISY, rows=12)
    ran = project.woe("audit", spec, "--no-prefect", "--workers", 2, "--json")
    assert ran.code == 0, ran.err
    assert not (project.folder / "die").exists()
    np.testing.assert_array_equal(
        project.values(json.loads(ran.out))[1], undisturbed(project, rows=12)
    )


@pytest.mark.skipif(not hasattr(psutil.Process, "rlimit"), reason="needs Linux's prlimit")
def test_a_disk_that_fills_up_ends_the_audit_cleanly(project):
    first = project.audit()
    process = held_audit(project)
    psutil.Process(process.pid).rlimit(resource.RLIMIT_FSIZE, (100, 100))
    (project.folder / "hold").unlink()
    _, err = process.communicate()
    assert (process.returncode, "Traceback" in err, "a rerun resumes" in err) == (1, False, True)
    assert project.sql("select status from audits order by started_at") == [
        ("completed",),
        ("failed",),
    ]
    assert project.values(first)[1].shape == (6, 20, 5)
    assert project.audit(explainers=NOISY)["explanations_cached"] == 80


def test_a_damaged_cache_file_is_recomputed(project):
    first = project.audit(explainers=NOISY)
    expected = project.values(first)[1]
    flipped, removed, _ = sorted(project.store.glob("cache/explain-*/tiles.parquet"))
    content = bytearray(flipped.read_bytes())
    content[len(content) // 4] ^= 1
    flipped.write_bytes(content)
    removed.unlink()
    next(project.store.glob("cache/train-*/model/model.joblib")).write_bytes(b"")
    assert project.sql("select count(*) from evidence") == [(6,)]
    assert project.audit(explainers=NOISY)["explanations_computed"] == 80
    np.testing.assert_array_equal(project.values(first)[1], expected)


def test_an_emptied_manifest_vouches_for_nothing(project):
    project.audit()
    for manifest in project.store.glob("cache/explain-*/manifest.json"):
        manifest.write_text("{}")
    assert project.audit()["explanations_cached"] == 0


def test_a_query_names_a_lost_cache_file_and_the_remedy(project):
    audit_id = project.audit(explainers=NOISY)["audit_id"]
    # DuckDB opens the first files when it makes a view, and the rest only for a query.
    files = list(project.store.glob("cache/explain-*/tiles.parquet"))
    assert len(files) == 3
    for file in files:
        content = file.read_bytes()
        for spoil in (file.unlink, file.touch):
            spoil()
            ran = project.woe("sql", "select sum(value) from attributions")
            assert (ran.code, str(file) in ran.err) == (2, True)
            assert "run that audit again" in ran.err and f"`woe forget {audit_id}`" in ran.err
        file.write_bytes(content)


def test_prune_frees_only_what_forget_left_unused(project):
    first, second = project.audit(), project.audit(seed=1)
    expected = project.values(second)[1]
    assert "in 0 folders" in project.woe("prune").out
    assert project.woe("forget", first["audit_id"], "--yes").code == 0
    before = set(project.store.glob("cache/*"))
    listed = project.woe("prune", "--dry-run").out.splitlines()[:-1]
    assert set(project.store.glob("cache/*")) == before
    project.woe("prune")
    assert (
        {str(path) for path in before - set(project.store.glob("cache/*"))} == set(listed) != set()
    )
    assert project.sql("select audit_id from audits") == [(second["audit_id"],)]
    np.testing.assert_array_equal(project.values(second)[1], expected)
    assert project.audit(seed=1)["explanations_computed"] == 0


def test_forget_asks_first(project, monkeypatch):
    audit = project.audit()
    monkeypatch.setattr("sys.stdin", io.StringIO("n\n"))
    assert project.woe("forget", audit["audit_id"]).code == 1
    assert project.sql("select count(*) from audits") == [(1,)]


def test_prune_leaves_the_users_own_folders(project):
    theirs = [project.store / name for name in ("cache/vectors", "leases/2025", "audits/.a.tmp")]
    for folder in theirs:
        folder.mkdir(parents=True)
    audit = project.audit()
    project.woe("forget", audit["audit_id"], "--yes")
    assert project.woe("prune").code == 0
    assert sorted(project.store.glob("*/*/")) == sorted(theirs)


def test_a_damaged_result_is_named_with_the_way_past_it(project):
    damaged = project.audit()["audit_id"]
    file = project.store / "audits" / damaged / "results" / "audits.parquet"
    file.write_bytes(b"")
    for command in (
        ("audit", "audit.yaml", *LOCAL),
        ("report", "--out=r.html"),
        ("sql", "history"),
    ):
        ran = project.woe(*command)
        assert (ran.code, str(file) in ran.err, f"`woe forget {damaged}`" in ran.err) == (
            2,
            True,
            True,
        )
    project.woe("forget", damaged, "--yes")
    assert project.audit()["explanations_computed"] == 0


def test_a_worker_that_keeps_dying_is_one_message(project, monkeypatch):
    monkeypatch.setattr("woe_lib.tasks.execution.retries.RETRY_DELAYS", ())
    (project.folder / "die").touch()
    ran = project.woe(
        "audit", project.spec(explainers=NOISY, rows=12), "--no-prefect", "--workers", 2
    )
    assert ran.code == 1
    assert ran.err.splitlines()[-1].startswith('woe: A worker died during "explain lime')
