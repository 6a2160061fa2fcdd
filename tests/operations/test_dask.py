"""`--dask`, on a real scheduler and two worker processes."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import pytest

import woe_lib
from operations.harness import (
    audit,
    eventually,
    held_process,
    loans_spec,
    logged,
    run,
    started,
)
from woe_lib.flows.cli.launch import launch_audit
from woe_lib.spec.file import read_spec
from woe_lib.store.cache import checksums_match
from woe_lib.store.layout import Store

pytestmark = pytest.mark.slow

LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
EXPLAINERS = {
    "lime": {"method": "lime", "samples": 200},
    "held": {"method": "python", "function": "held:explain"},
}


def values(store):
    with woe_lib.connect(store) as views:
        columns = "explainer, row_id, run, feature, value"
        return views.sql(f"select {columns} from attributions order by all").fetchall()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dask")
    with ExitStack() as stack:
        command = ("dask", "scheduler", "--port", 0, *LOOPBACK)
        scheduler = stack.enter_context(started(folder, "scheduler.log", *command))
        address = logged(scheduler, folder / "scheduler.log", r"Scheduler at:\s+(\S+)")
        command = ("dask", "worker", address, "--nthreads", 1, "--no-nanny", *LOOPBACK)
        workers = {
            log: stack.enter_context(started(folder, log, *command, HOLD=folder / "hold"))
            for log in ("one.log", "two.log")
        }
        spec = loans_spec(folder, "spread", explainers=EXPLAINERS)
        launch_audit(read_spec(folder / spec), Store.open(folder / "here"), 1, None, prefect=False)
        for log, worker in workers.items():
            logged(worker, folder / log, "(Registered to)")
        pids = {worker.pid for worker in workers.values()}
        yield SimpleNamespace(folder=folder, address=address, spec=spec, pids=pids)


def test_values_are_identical_without_prefect(cluster):
    (hold := cluster.folder / "hold").mkdir()
    source, store = read_spec(cluster.folder / cluster.spec), Store.open(cluster.folder / "plain")
    with ThreadPoolExecutor() as threads:
        outcome = threads.submit(launch_audit, source, store, 1, cluster.address, prefect=False)
        parent = held_process(hold).ppid()
        shutil.rmtree(hold)
    assert parent in cluster.pids
    assert outcome.result().explanations_computed == 60
    assert values(store.root) == values(cluster.folder / "here")
    assert all(map(checksums_match, store.cache.glob("explain-*")))


def test_rows_stop_at_the_same_runs_and_the_findings_are_the_same(cluster):
    nudged = {"method": "lime", "samples": 200, "vary": {"input": 0.02}}
    hypotheses = {"robust": {"reference": "unvaried", "top_k": 2}}
    keys = {"explainers": {"nudged": nudged}, "hypotheses": hypotheses, "rows": 12, "runs": "auto"}
    source, found = read_spec(cluster.folder / loans_spec(cluster.folder, "auto", **keys)), []
    for name, address in {"alone": None, "together": cluster.address}.items():
        store = Store.open(cluster.folder / name)
        outcome = launch_audit(source, store, 1, address, prefect=False)
        with woe_lib.connect(store.root) as views:
            rows = views.sql("select runs, * exclude (audit_id) from evidence order by row_id")
            found.append((rows.fetchall(), outcome.findings))
    assert found[0] == found[1]
    assert len({line[0] for line in found[0][0]}) > 1


def test_values_are_identical_with_prefect_when_a_worker_is_killed(cluster, server):
    (hold := cluster.folder / "hold").mkdir()
    options = ("--store", "killed", "--workers", 1, "--dask", cluster.address)
    with ThreadPoolExecutor() as threads:
        outcome = threads.submit(
            audit, cluster.folder, cluster.spec, *options, PREFECT_API_URL=server.api
        )
        eventually(lambda: outcome.done() or any(hold.iterdir()))
        assert not outcome.done(), outcome.result()
        worker = held_process(hold).parent()
        parent = worker.pid
        worker.kill()
        shutil.rmtree(hold)
    assert parent in cluster.pids
    tasks = server.of_run("task_runs", server.run_of(outcome.result()["audit_id"]))
    held = [task["state_name"] for task in tasks if task["name"].startswith("explain held")]
    assert held == ["Completed"] * 3
    assert values(cluster.folder / "killed") == values(cluster.folder / "here")


@pytest.mark.skipif(not Path("/proc/self/cwd").exists(), reason="It needs Linux's /proc.")
def test_workers_that_see_neither_the_store_nor_the_code_give_the_same(
    cluster, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    loans_spec(tmp_path, "spread", explainers=EXPLAINERS)
    # This path is a different folder in each process, as a local disk is on each machine.
    here = Path("/proc/self/cwd")
    (tmp_path / "mine").mkdir()
    for name in ("spread.yaml", "loans.csv", "held.py"):
        (tmp_path / name).rename(tmp_path / "mine" / name)
    source, store = read_spec(here / "mine/spread.yaml"), Store.open(here / "mine/store")
    assert (
        launch_audit(source, store, 1, cluster.address, prefect=False).explanations_computed == 60
    )
    assert not (cluster.folder / "mine").exists()
    assert values(tmp_path / "mine/store") == values(cluster.folder / "here")


def test_an_address_with_no_scheduler_is_refused(tmp_path):
    ended = run(tmp_path, "woe", "audit", loans_spec(tmp_path, "a"), "--dask", "no://scheduler")
    assert ended.returncode == 2
    (message,) = ended.stderr.splitlines()
    assert message.startswith('woe: --dask: no scheduler answers at "no://scheduler".')
