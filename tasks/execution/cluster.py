"""Computes stages on a Dask cluster, whose workers are sent the files that they need."""

import threading
import uuid
import warnings
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from woe_lib.audit.cache.stage import CachedStage
from woe_lib.errors import InputError
from woe_lib.store.cache import creating
from woe_lib.tasks.execution import shipping

_CONNECT_SECONDS = 10
_WORKER_SECONDS = 60


class Cluster:
    """One audit's connection to a scheduler that had `workers` workers."""

    def __init__(self, client: Any, workers: int) -> None:
        self.client, self.workers = client, workers
        self.visit = uuid.uuid4().hex
        self._sent: dict[str, Any] = {}
        self._lock = threading.Lock()

    def execute(self, stage: CachedStage[Any], output: Path) -> None:
        """Computes a stage on a worker and writes the folder `output`, or raises its error."""
        packed, needs = shipping.pack(stage, cache=output.parent)
        parcels = {name: self._parcel(name, need) for name, need in needs.items()}
        files = self._result(shipping.perform, self.visit, packed, parcels)
        with creating(output) as folder:
            shipping.write_files(folder, files)

    def _parcel(self, name: str, need: shipping.Need) -> Any:
        """Sends files once, as a task's result, which Dask can also give to a later worker."""
        with self._lock, warnings.catch_warnings(action="ignore"):
            if name not in self._sent:
                key = f"parcel-{name}-{self.visit}"
                self._sent[name] = self.client.submit(bytes, shipping.parcel_of(need), key=key)
            return self._sent[name]

    def _result(self, *call: Any) -> Any:
        """Submits a call and waits for its result. Dask itself moves it off a worker that dies."""
        from distributed import KilledWorker

        try:
            future = self.client.submit(*call, key=f"explain-{uuid.uuid4().hex}")
            while not future.done():
                with suppress(TimeoutError):
                    return future.result(timeout=_CONNECT_SECONDS)
                _wait_for_a_worker(self.client)
            return future.result()
        except KilledWorker as error:
            raise ConnectionError("Dask's workers keep dying on one tile") from error
        except Exception as error:
            if self.client.status == "running" and not isinstance(error, CancelledError):
                raise
            raise ConnectionError("The connection to Dask's scheduler was lost") from error


@contextmanager
def connect_cluster(address: str) -> Iterator[Cluster]:
    """Yields a connection to a Dask scheduler, and removes the audit's files from it afterwards.

    Raises InputError if Dask, the scheduler or its workers are missing, or a worker lacks
    woe-audit.
    """
    if find_spec("distributed") is None:
        raise InputError("--dask needs Dask. Install it with: pip install distributed")
    from distributed import Client
    from distributed.comm.addressing import resolve_address

    try:
        # A Client that is given a malformed address hangs as it closes.
        resolve_address(address)
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f'--dask: no scheduler answers at "{address}". Start one with `dask scheduler`, and '
            "give the address that it prints, such as tcp://127.0.0.1:8786."
        ) from error
    with client:
        _wait_for_a_worker(client)
        # A lambda is sent by value, so it also runs on a worker that lacks this package.
        found = client.run(lambda: find_spec("woe_lib") is not None)
        for worker in (worker for worker, installed in found.items() if not installed):
            raise InputError(f"--dask: the worker {worker} has no woe-audit. Install it there.")
        cluster = Cluster(client, len(found))
        try:
            yield cluster
        finally:
            if client.status == "running":
                with suppress(OSError):
                    client.run(shipping.leave, cluster.visit, on_error="ignore")


def _wait_for_a_worker(client: Any) -> None:
    try:
        client.wait_for_workers(1, timeout=_WORKER_SECONDS)
    except TimeoutError:
        raise InputError(
            f"--dask: the scheduler has had no workers for {_WORKER_SECONDS} s. Start them with "
            f"`dask worker {client.scheduler.address} --nthreads 1`. A rerun resumes."
        ) from None
