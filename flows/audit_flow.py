"""The audit as a Prefect flow."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from datetime import datetime
from pathlib import Path
from typing import Any, cast
from zoneinfo import ZoneInfo

from prefect import Flow, flow, get_client, get_run_logger
from prefect.client.schemas.objects import FlowRun, State
from prefect.logging.loggers import flow_run_logger
from prefect.runtime import flow_run
from prefect.states import Completed, Failed

from woe_lib.audit.publish import Outcome
from woe_lib.errors import InputError
from woe_lib.flows.auditing import run_audit
from woe_lib.flows.serving.alerts import errors_announced, notify_crash
from woe_lib.flows.serving.artifacts import emit_error, emit_verdict, publish_artifacts
from woe_lib.flows.sessions import open_session
from woe_lib.report import words
from woe_lib.report.results import load_results
from woe_lib.spec.file import SpecFile, read_spec
from woe_lib.store.layout import Store

_PARSED: ContextVar[SpecFile | None] = ContextVar("parsed", default=None)


@contextmanager
def parsed(source: SpecFile) -> Iterator[None]:
    """Have the flow take a spec that its caller has already read."""
    token = _PARSED.set(source)
    try:
        yield
    finally:
        _PARSED.reset(token)


def _notify_of_death(flow: Flow[..., Any], flow_run: FlowRun, state: State[Any]) -> None:
    """A run that was killed cannot send its own alert. Whatever started it calls this."""
    if flow_run.deployment_id:
        with suppress(InputError):
            spec = read_spec(Path(flow_run.parameters["spec"])).spec
            store = Store.open(flow_run.parameters.get("store"))
            reason = state.message or "Its process died."
            notify_crash(spec, store, reason, flow_run_logger(flow_run, flow).warning)


@flow(
    name="woe-audit",
    description="Repeat a model's explanations, and weigh the evidence for each hypothesis.",
    flow_run_name="{spec.name}",
    persist_result=False,
    retries=0,
    on_crashed=[_notify_of_death],
)
def audit(
    spec: Path,
    store: Path | None = None,
    rows: int | None = None,
    runs: int | None = None,
    seed: int | None = None,
    data: str | None = None,
) -> Outcome:
    """Run the audit that a spec describes.

    Args:
        spec: The YAML spec. Each run reads it afresh.
        store: The folder that keeps the results. Default: $WOE_STORE, else ./woe-store.
        rows: How many rows to explain. Default: the spec's.
        runs: How many times to explain each row. Default: the spec's.
        seed: Fixes the sample of rows and each run's seed. Default: the spec's.
        data: The file or glob to audit, relative to the spec. Default: the spec's data.audit.
    """
    name = spec.stem
    try:
        source, opened = _PARSED.get() or read_spec(spec), Store.open(store)
        name = source.spec.name
        with errors_announced(source.spec, opened, get_run_logger().warning):
            source = _changed(source, data, rows=rows, runs=runs, seed=seed)
        started = datetime.now(ZoneInfo(source.spec.timezone))
        title = f"{words.one_line(name, 60)} {started:%Y-%m-%d %H:%M}"
        _rename(title)
        with open_session() as session:
            outcome = run_audit(session, source, opened)
    except Exception as error:
        emit_error(name, error)
        if not isinstance(error, InputError):
            raise
        # The caller still gets the exception. The run's log gets the message and no traceback.
        return cast(Outcome, Failed(message=str(error), data=error))
    emit_verdict(outcome)
    _rename(f"{outcome.verdict.upper()} {title}")
    results = load_results(opened, outcome.audit_id)
    publish_artifacts(results)
    # A failing verdict is an audit that worked, so its state is of the type Completed. Prefect
    # hands the caller the state's data.
    ending = "VerdictFail" if outcome.verdict == "fail" else "Completed"
    return cast(Outcome, Completed(name=ending, message=words.headline(results), data=outcome))


def _changed(source: SpecFile, data: str | None, **numbers: int | None) -> SpecFile:
    changes: dict[str, Any] = {key: value for key, value in numbers.items() if value is not None}
    if data:
        changes["data"] = source.spec.data.model_copy(update={"audit": data})
    return SpecFile(source.spec.changed(**changes), source.path) if changes else source


def _rename(name: str) -> None:
    with get_client(sync_client=True) as client:
        client.set_flow_run_name(flow_run.id, name)
