"""Stages on a Dask cluster in this process."""

import pytest
from distributed import Client

from support.stages import WriteNoChecks
from woe_lib.checks.catalog import read_checks
from woe_lib.errors import InputError
from woe_lib.models.installed import versions
from woe_lib.store.cache import checksums_match
from woe_lib.tasks.execution import shipping
from woe_lib.tasks.execution.cluster import Cluster
from woe_lib.tasks.execution.session import in_threads

STAGE = WriteNoChecks()


@pytest.fixture
def cluster(in_process):
    options = {"n_workers": 1, "threads_per_worker": 4, "host": "127.0.0.1", "protocol": "tcp://"}
    with Client(processes=False, dashboard_address="127.0.0.1:0", **options) as client:
        yield (cluster := Cluster(client, 1))
        shipping.leave(cluster.visit)


def test_what_comes_back_is_whole_even_if_it_was_asked_for_many_times_at_once(cluster, tmp_path):
    outputs = [tmp_path / str(number) / STAGE.folder_name for number in range(12)]
    in_threads(outputs, lambda output: cluster.execute(STAGE, output), 4)
    assert [(checksums_match(output), read_checks(output)) for output in outputs] == [
        (True, [])
    ] * 12


def test_a_worker_with_another_numpy_is_refused(cluster, tmp_path, monkeypatch):
    theirs = versions() | {"numpy": "1.0"}
    monkeypatch.setattr(shipping, "versions", lambda: theirs)
    with pytest.raises(InputError, match=r"a worker has numpy 1\.0"):
        cluster.execute(STAGE, tmp_path / STAGE.folder_name)
