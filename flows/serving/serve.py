"""Serving one deployment of the audit flow for each spec."""

import asyncio
import os
import re
import signal
from contextlib import ExitStack
from importlib import import_module
from typing import Any
from uuid import UUID

from woe_lib.errors import InputError
from woe_lib.flows.cli.common import say
from woe_lib.flows.serving.server import configured_api, served_api, using_api
from woe_lib.spec.audit import Spec
from woe_lib.spec.file import SpecFile
from woe_lib.store.layout import Store

_POLL_SECONDS = 2
_ABANDONED = "`woe serve` was killed, or its machine stopped, during this run."


def serve_specs(sources: list[SpecFile], store: Store, port: int) -> None:
    """Returns after Ctrl-C or SIGTERM, once the runs are cancelled and the server has stopped."""
    named: dict[str, SpecFile] = {}
    for source in sources:
        # Prefect allows none of these in a deployment's name.
        name = re.sub(r"[/%&<>]", "-", source.spec.name)
        if name in named:
            raise InputError(
                f'{named[name].path} and {source.path} would both be served as "{name}". '
                "Give each spec a name of its own."
            )
        named[name] = source

    def meanwhile() -> None:
        say("Starting Prefect's server")
        import_module("woe_lib.flows.audit_flow")

    with ExitStack() as stack:
        theirs = configured_api()
        url = theirs or stack.enter_context(served_api(store, port, meanwhile))
        stack.enter_context(using_api(url))
        asyncio.run(_serve(named, store.create(), own_server=not theirs))


async def _serve(named: dict[str, SpecFile], store: Store, *, own_server: bool) -> None:
    from prefect import get_client
    from prefect.client.schemas.actions import DeploymentUpdate
    from prefect.runner import Runner
    from prefect.schedules import Cron
    from prefect.settings import get_current_settings
    from prefect.types.entrypoint import EntrypointType

    from woe_lib.flows.audit_flow import audit
    from woe_lib.flows.serving.alerts import notify_crash

    form = _flat(audit.parameters.model_dump_for_openapi())
    runner = Runner("woe-serve", query_seconds=_POLL_SECONDS)
    for name, source in named.items():
        spec = source.spec
        deployment = await runner.aadd_flow(
            audit,
            name=name,
            schedule=Cron(spec.schedule, timezone=spec.timezone) if spec.schedule else None,
            concurrency_limit=1,
            parameters={"spec": str(source.path), "store": str(store.root)},
            entrypoint_type=EntrypointType.MODULE_PATH,
        )
        async with get_client() as client:
            await client.update_deployment(
                deployment, DeploymentUpdate(parameter_openapi_schema=form)
            )
        if own_server and await _end_abandoned_runs(deployment):
            notify_crash(spec, store, _ABANDONED, say)
        _announce(spec)
    say(f"Prefect's UI is at {get_current_settings().ui_url}. Ctrl-C stops.")
    # Left to asyncio, Ctrl-C would abandon the runs and not cancel them.
    signal.signal(signal.SIGINT, runner.handle_sigterm)
    await runner.start()


async def _end_abandoned_runs(deployment: UUID) -> bool:
    """On a server that has just started, a run under way has no process, yet blocks the next."""
    from prefect import get_client
    from prefect.client.schemas.filters import FlowRunFilter
    from prefect.states import Crashed

    under_way = FlowRunFilter.model_validate(
        {
            "deployment_id": {"any_": [deployment]},
            "state": {"type": {"any_": ["PENDING", "RUNNING", "CANCELLING"]}},
        }
    )
    async with get_client() as client:
        runs = await client.read_flow_runs(flow_run_filter=under_way)
        for run in runs:
            await client.set_flow_run_state(run.id, Crashed(message=_ABANDONED), force=True)
    return bool(runs)


def _flat(schema: dict[str, Any]) -> dict[str, Any]:
    """Make each optional parameter one box to leave empty. The form gives a union two tabs."""
    for field in schema["properties"].values():
        if "anyOf" in field:
            field.update(field.pop("anyOf")[0])
            del field["default"]
    return schema


def _announce(spec: Spec) -> None:
    when = f'on the schedule "{spec.schedule}" ({spec.timezone})' if spec.schedule else "on request"
    say(f"{spec.name} runs {when}.")
    if spec.notify and not os.environ.get(spec.notify.webhook_env):
        say(f"{spec.name} can send no alerts: ${spec.notify.webhook_env} is not set.")
