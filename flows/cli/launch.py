"""Starts flows from the command line, with Prefect or without."""

from collections.abc import Callable
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from woe_lib.audit.data_sources import DataSources
from woe_lib.audit.stages.publish import AuditOutcome
from woe_lib.data.read.sources import is_local
from woe_lib.errors import InputError
from woe_lib.flows.cli.common import say
from woe_lib.flows.serving.alerts import errors_announced, kill_announced
from woe_lib.flows.sessions import open_session, working_on
from woe_lib.spec.file import SpecFile
from woe_lib.store.layout import Store
from woe_lib.tasks.execution.cluster import connect_cluster
from woe_lib.tasks.execution.environment import starting_up

if TYPE_CHECKING:
    from prefect import Flow

ResultT = TypeVar("ResultT")


def launch_audit(
    source: SpecFile, store: Store, workers: int | None, dask: str | None, *, prefect: bool
) -> AuditOutcome:
    """Runs an audit and returns its outcome. With `prefect`, it starts a server if none runs."""
    with kill_announced(source.spec, store, say), ExitStack() as stack:
        with errors_announced(source.spec, store, say):
            cluster = stack.enter_context(connect_cluster(dask)) if dask else None
            pool = stack.enter_context(working_on(workers, cluster))
            prefect = prefect and _use_a_server(source, store, stack, pool.warm)
        with starting_up():
            from woe_lib.flows.auditing import run_audit
        if prefect:
            from woe_lib.flows.audit_flow import audit
            from woe_lib.flows.serving.form import parsed

            with parsed(source):
                return audit(source.path, store.root)
        with open_session() as session:
            return run_audit(session, source, store)


def launch_flow(
    flow: "Flow[..., ResultT]", store: Store, workers: int | None, *arguments: Any
) -> ResultT:
    """Calls a flow and returns its result.

    Prefect records the run only if a server is already up, since a new one is slow to start.
    """
    from woe_lib.flows.serving.server import prefect_api, running_api

    with working_on(workers):
        if not running_api(store):
            return flow.fn(*arguments)
        with prefect_api(store):
            return flow(*arguments)


def _use_a_server(
    source: SpecFile, store: Store, stack: ExitStack, warm: Callable[[], None]
) -> bool:
    """Connects to a Prefect server, or starts one. Returns False if the audit goes without."""
    from woe_lib.flows.serving.server import prefect_api, running_api

    # Such an audit is refused, recorded and announced without the wait for a server.
    if _lacks_a_file(source) and not running_api(store):
        return False

    def meanwhile() -> None:
        say("Starting a temporary Prefect server")
        warm()
        with starting_up():
            import_module("woe_lib.flows.audit_flow")

    stack.enter_context(prefect_api(store, meanwhile))
    return True


def _lacks_a_file(source: SpecFile) -> bool:
    request = DataSources.of(source.spec, source.folder)
    try:
        for key, named in request.sources.items():
            if is_local(named):
                request.fingerprint(key)
    except InputError:
        return True
    paths = (model.path for model in source.spec.models.values() if model.path)
    return not all((source.folder / Path(p).expanduser()).exists() for p in paths if is_local(p))
