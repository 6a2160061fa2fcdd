import json
import os
import signal
import stat
import time

import pytest

from support.project import LOCAL
from woe_lib.flows.auditing import _record
from woe_lib.spec.file import read_spec
from woe_lib.store.attempts import leasing
from woe_lib.store.layout import Store

pytestmark = pytest.mark.usefixtures("blank_reports")


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


def modes(*paths):
    return {stat.S_IMODE(path.stat().st_mode) for path in paths}


@pytest.mark.parametrize(("shared", "expected"), [(None, {0o700, 0o600}), (0o770, {0o770, 0o660})])
def test_a_new_store_is_its_owners_or_its_groups(logged, shared, expected):
    if shared:
        logged.store.mkdir()
        logged.store.chmod(shared)
    logged.sign(logged.audit()["audit_id"])
    assert modes(logged.store, *logged.store.rglob("*")) == expected


@pytest.mark.parametrize(("mode", "closed"), [(0o755, 0o700), (0o775, 0o770)])
def test_an_open_store_is_closed_at_the_next_write_and_not_by_a_read(history, caplog, mode, closed):
    history.store.chmod(mode)
    history.woe("status")
    assert modes(history.store) == {mode}
    history.sign(history.passed)
    history.sign(history.passed)
    assert (modes(history.store), caplog.text.count("is now closed")) == ({closed}, 1)


def test_a_folder_that_is_also_the_users_stays_as_it_is(logged):
    logged.folder.chmod(0o755)
    logged.attempt("--store", ".")
    assert modes(logged.folder) == {0o755}
    assert modes(logged.folder / "audits", logged.folder / "cache") == {0o700}


def test_the_next_command_removes_the_working_copies_of_a_dead_one(history):
    dead = [
        history.store / "leases" / ("a" * 16),
        history.store / "audits" / history.passed / f".scratch.{'a' * 12}.tmp",
    ]
    with leasing(Store(history.store)) as live:
        for folder in dead:
            folder.mkdir()
        history.woe("status")
        assert [folder.exists() for folder in (*dead, live.path)] == [False, False, True]


@pytest.mark.slow
def test_a_working_copy_goes_on_sigterm(project):
    spec = project.spec(explainers={"lime": {"method": "lime", "engine": "stock"}})
    with project.start("reasons", spec, "--out", "r.csv", "--explainer", "lime", *LOCAL[1:]) as job:
        while job.poll() is None and not any(project.store.glob("leases/*/cache/*/*")):
            time.sleep(0.1)
        job.terminate()
        said = job.communicate()[1]
    assert (job.returncode, [*project.store.glob("leases/*")]) == (-signal.SIGTERM, []), said


def test_a_key_in_an_address_is_not_recorded(project):
    model = {"url": "http://127.0.0.1:9/score?code=SECRET&SECRET2", "protocol": "mlflow"}
    explainers = {"lime": {"method": "lime", "model": model | {"url": model["url"] + "3"}}}
    source = read_spec(project.folder / project.spec(model=model, explainers=explainers))
    record = _record(source)
    assert "SECRET" not in json.dumps(record)
    assert "score?code=HIDDEN&HIDDEN" in record["spec_text"]
    assert source.spec.model.url == model["url"]
