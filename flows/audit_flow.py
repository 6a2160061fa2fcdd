"""Wraps an audit in a Prefect flow. The order of its stages is in auditing.py."""

from contextlib import suppress
from pathlib import Path
from typing import Any, cast

from prefect import Flow, flow, get_run_logger
from prefect.client.schemas.objects import FlowRun, State
from prefect.logging.loggers import flow_run_logger
from prefect.states import Failed

from woe_lib.audit.stages.publish import AuditOutcome
from woe_lib.errors import InputError
from woe_lib.flows.auditing import run_audit
from woe_lib.flows.serving.alerts import errors_announced, notify_crash
from woe_lib.flows.serving.form import Typed, check_store, filled_in, spec_at, with_overrides
from woe_lib.flows.serving.run_page import RunPage
from woe_lib.flows.sessions import open_session
from woe_lib.spec.file import read_spec
from woe_lib.store.layout import Store
from woe_lib.tasks.execution.cancelling import ending_as_cancelled


def send_crash_alert(flow: Flow[..., Any], flow_run: FlowRun, state: State[Any]) -> None:
    """Sends the crash alert for a deployed run that was killed, and so could not send its own."""
    if flow_run.deployment_id:
        with suppress(InputError):
            spec = read_spec(Path(flow_run.parameters["spec"])).spec
            store = Store.open(flow_run.parameters.get("store"))
            reason = state.message or "Its process died."
            notify_crash(spec, store, reason, flow_run_logger(flow_run, flow).warning)


@flow(
    name="woe-audit",
    description="Repeat a model's explanations, and weigh the evidence for each hypothesis.",
    persist_result=False,
    retries=0,
    on_crashed=[send_crash_alert],
)
def audit(
    spec: Path,
    store: Path | None = None,
    rows: Typed = None,
    runs: Typed = None,
    seed: Typed = None,
    data: str | None = None,
    gate: bool = False,
    as_of: str | None = None,
    label: str | None = None,
) -> AuditOutcome:
    """Run the audit that a spec describes.

    Args:
        spec: The YAML spec. Each run reads it afresh.
        store: The folder that keeps the results. Default: $WOE_STORE, else ./woe-store.
        rows: How many rows to explain: a number from 1, all or auto. Default: the spec's.
        runs: How many times to explain each row: 1 to 10,000, or auto. Default: the spec's.
        seed: A number from 0. It fixes the sample of rows and each run's seed. With model.train
            it also trains another model, on other rows. Default: the spec's.
        data: The file or glob to audit, relative to the spec. Default: the spec's data.audit.
        gate: End as Failed unless all that counts has passed or has an exception.
        as_of: The date that the audit is about, as 2026-01-31. Default: the spec's, or today.
        label: Your own words for the run's name. The audit's name and the time replace Run Name.
    """
    with ending_as_cancelled():
        typed = {"rows": rows, "runs": runs, "seed": seed, "data": data, "as_of": as_of}
        page = RunPage(spec, given := filled_in(typed), label)
        try:
            source, opened = spec_at(spec), Store.open(store)
            page.name_after(source.spec)
            check_store(opened, store)
            with errors_announced(source.spec, opened, get_run_logger().warning):
                source = with_overrides(source, given)
            with open_session() as session:
                outcome = run_audit(session, source, opened)
        except Exception as error:
            page.fail(error)
            if not isinstance(error, InputError):
                raise
            # The caller still gets the exception. The run's log gets the message and no traceback.
            return cast(AuditOutcome, Failed(message=str(error), data=error))
        # Prefect hands the caller the state's data.
        return cast(AuditOutcome, page.finish(outcome, opened, gate))
