"""Explaining on a Dask cluster whose workers see the store at the same path."""

import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

from woe_lib.audit.jobs import ResultT, Runner, Step, produce
from woe_lib.errors import InputError
from woe_lib.store.layout import Store
from woe_lib.tasks.execution.pool import perform, perform_all
from woe_lib.versions import versions

_CONNECT_SECONDS = 10
_WORKER_SECONDS = 60


class Cluster:
    """A connection to a scheduler that had `workers` workers."""

    def __init__(self, client: Any, workers: int) -> None:
        self.client, self.workers = client, workers

    def execute(self, step: Step) -> None:
        # In a closure, since Dask would take the step apart and rebuild it.
        self.result(lambda: self.client.submit(lambda: produce(step), key=uuid.uuid4().hex))

    def perform(self, step: Step) -> bool:
        return perform(step, self.execute)

    def result(self, submit: Callable[[], Any]) -> Any:
        """Submit and wait. Dask itself moves a step off a worker that dies."""
        from distributed import KilledWorker

        try:
            future = submit()
            while not future.done():
                with suppress(TimeoutError):
                    return future.result(timeout=_CONNECT_SECONDS)
                _wait_for_a_worker(self.client)
            return future.result()
        except KilledWorker as error:
            raise ConnectionError("Dask's workers keep dying on one block") from error
        except Exception as error:
            if self.client.status == "running" and not isinstance(error, CancelledError):
                raise
            raise ConnectionError("The connection to Dask's scheduler was lost") from error


class ClusterRunner:
    """Has `perform` do the explaining, and `local` the other stages, which are brief."""

    def __init__(self, local: Runner, workers: int, perform: Callable[[Step], bool]) -> None:
        self._local, self.workers, self._perform = local, workers, perform

    def call(self, stage: str, function: Callable[..., ResultT], *arguments: Any) -> ResultT:
        return self._local.call(stage, function, *arguments)

    def run(self, steps: Sequence[Step], finished: Callable[[Step], None]) -> list[bool]:
        if any(step.job.stage != "explain" for step in steps):
            return self._local.run(steps, finished)
        # Twice the workers, so that each has its next step at hand.
        return perform_all(steps, self._perform, finished, 2 * self.workers)


@contextmanager
def connect_cluster(address: str, store: Store) -> Iterator[Cluster]:
    if find_spec("prefect_dask") is None:
        raise InputError('--dask needs an extra. Install it with: pip install "woe-audit[dask]"')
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
        yield Cluster(client, _check_workers(client, store))


def _wait_for_a_worker(client: Any) -> None:
    try:
        client.wait_for_workers(1, timeout=_WORKER_SECONDS)
    except TimeoutError:
        raise InputError(
            f"--dask: the scheduler has had no workers for {_WORKER_SECONDS} s. Start them with "
            f"`dask worker {client.scheduler.address} --nthreads 1`. A rerun resumes."
        ) from None


def _check_workers(client: Any, store: Store) -> int:
    """Cache names hold this machine's versions, so a worker with others must not write there."""

    # Local, so that it is sent by value and also runs on a worker that lacks this package.
    def look(probe: str) -> tuple[bool, dict[str, str] | None]:
        try:
            from woe_lib.versions import versions as installed
        except ImportError:
            return False, None
        return Path(probe).exists(), dict(installed())

    with NamedTemporaryFile(dir=store.create().root, prefix=".dask-", suffix=".tmp") as probe:
        found = client.run(look, probe.name)
    for worker, (shared, theirs) in found.items():
        if theirs is None:
            raise InputError(f"--dask: the worker {worker} has no woe-audit. Install it there.")
        if not shared:
            raise InputError(
                f"--dask: the worker {worker} cannot see the store {store.root}. Put the store on "
                "a disk that every worker mounts at the same path, and name it with --store."
            )
        for library, ours in versions().items():
            if theirs.get(library, ours) != ours:
                raise InputError(
                    f"--dask: the worker {worker} has {library} {theirs[library]}, and this "
                    f"machine has {ours}. Install the same versions, or the values could differ."
                )
    return len(found)
