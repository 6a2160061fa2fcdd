"""Serves one deployment of the audit flow for each spec."""

import asyncio
import os
import re
from contextlib import ExitStack
from datetime import UTC, datetime
from importlib import import_module
from typing import NamedTuple

from woe_lib.errors import InputError
from woe_lib.flows.cli.common import say
from woe_lib.flows.serving.alerts import notify_crash, notify_overdue
from woe_lib.flows.serving.server import Address, configured_api, served_api, using_api
from woe_lib.flows.web.serving import serving_app
from woe_lib.spec.file import SpecFile
from woe_lib.store.layout import Store

_OVERDUE_SECONDS = 600


class Serving(NamedTuple):
    """The settings of `woe serve`.

    `address` is where Prefect listens, and `ui_port` is the web app's port. With `gate`, a shut
    gate is a failed run.
    """

    address: Address
    ui_port: int
    gate: bool


def serve_specs(sources: list[SpecFile], store: Store, how: Serving) -> None:
    """Serves the specs until Ctrl-C or SIGTERM, then cancels the runs and stops the servers."""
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
        url = theirs or stack.enter_context(served_api(store, how.address, meanwhile))
        stack.enter_context(using_api(url, None if theirs else how.address.password))
        from prefect.settings import get_current_settings

        prefect_ui = get_current_settings().ui_url
        app, _ = stack.enter_context(
            serving_app(store.create(), how.address.host, how.ui_port, prefect_ui)
        )
        ready = f"The web app is at {app}\nPrefect's UI is at {prefect_ui}. Ctrl-C stops."
        asyncio.run(_serve(named, store, how.gate, ready, own_server=not theirs))


async def _serve(
    named: dict[str, SpecFile], store: Store, gate: bool, ready: str, *, own_server: bool
) -> None:
    from woe_lib.flows.serving.deployments import (
        ABANDONED,
        clear_after_a_crash,
        deploy,
        when_it_runs,
    )
    from woe_lib.flows.serving.runner import AuditRunner

    runner = AuditRunner(list(named))
    for name, source in named.items():
        spec = source.spec
        if own_server and await clear_after_a_crash(name):
            notify_crash(spec, store, ABANDONED, say)
        say(f"{spec.name} runs {when_it_runs(await deploy(runner, name, source, store, gate))}")
        if spec.notify and not os.environ.get(spec.notify.webhook_env):
            say(f"{spec.name} can send no alerts: ${spec.notify.webhook_env} is not set.")
    say(ready)
    watching = asyncio.create_task(_watch(list(named.values()), store))
    try:
        await runner.run_until_stopped()
    finally:
        watching.cancel()


async def _watch(sources: list[SpecFile], store: Store) -> None:
    """Announces overdue audits, and applies `retain_days` once a day."""
    expired_on = None
    while True:
        await asyncio.to_thread(notify_overdue, [source.spec for source in sources], store, say)
        today = datetime.now(UTC).date()
        if expired_on != today and await asyncio.to_thread(_expire, store):
            expired_on = today
        await asyncio.sleep(_OVERDUE_SECONDS)


def _expire(store: Store) -> bool:
    """Applies `retain_days`, and returns False if that must be tried again."""
    from woe_lib.audit.erasure.run import expire

    try:
        done = expire(store)
    except Exception as error:  # Nothing here may stop the schedules, or the alerts.
        say(f"`retain_days` could not be applied ({error}). It is tried again in ten minutes.")
        return False
    for audit_id in done.plan.holders if done else ():
        say(f"The people in audit {audit_id} have expired.")
    return True
