"""Starting one audit from the command line, with Prefect or without."""

from contextlib import ExitStack
from importlib import import_module
from pathlib import Path

from woe_lib.audit.publish import Outcome
from woe_lib.audit.validate import named_sources, source_fingerprint
from woe_lib.errors import InputError
from woe_lib.flows.cli.common import say
from woe_lib.flows.local import local_runner
from woe_lib.flows.serving.alerts import audit_and_notify, errors_announced
from woe_lib.spec.file import SpecFile
from woe_lib.store.layout import Store
from woe_lib.tasks.execution.cluster import ClusterRunner, connect_cluster
from woe_lib.tasks.execution.environment import starting_up
from woe_lib.tasks.execution.pool import Pool, default_workers


def audit_locally(source: SpecFile, store: Store, workers: int | None, dask: str | None) -> Outcome:
    with ExitStack() as stack:
        with errors_announced(source.spec, store, say):
            cluster = stack.enter_context(connect_cluster(dask, store)) if dask else None
        runner, progress = stack.enter_context(local_runner(workers))
        if cluster:
            runner = ClusterRunner(runner, cluster.workers, cluster.perform)
        return audit_and_notify(source, store, runner, progress)


def audit_with_prefect(
    source: SpecFile, store: Store, workers: int | None, dask: str | None
) -> Outcome:
    from woe_lib.flows.serving.server import prefect_api, running_api

    with errors_announced(source.spec, store, say):
        doomed = _lacks_a_file(source) and not running_api(store)
    if doomed:
        # This refuses it, records that and sends the alert, without the wait for a server.
        return audit_locally(source, store, 1, None)

    with ExitStack() as stack:
        pool = stack.enter_context(Pool(workers or default_workers()))

        def meanwhile() -> None:
            say("Starting a temporary Prefect server")
            pool.warm()
            with starting_up():
                import_module("woe_lib.flows.audit_flow")

        with errors_announced(source.spec, store, say):
            cluster = stack.enter_context(connect_cluster(dask, store)) if dask else None
            stack.enter_context(prefect_api(store, meanwhile))
        from woe_lib.flows.audit_flow import audit
        from woe_lib.flows.runners import working_on

        stack.enter_context(working_on(pool, cluster))
        return audit(source.path, store.root)


def _lacks_a_file(source: SpecFile) -> bool:
    try:
        for key, named in named_sources(source.spec).items():
            if isinstance(named, str):
                source_fingerprint(key, named, source.folder)
    except InputError:
        return True
    model = source.spec.model and source.spec.model.path
    return bool(model and not (source.folder / Path(model).expanduser()).exists())
