"""Shows a flow run's name, log and results in Prefect, and emits events for automations."""

import base64
import re
from dataclasses import asdict
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from prefect import get_client, get_run_logger
from prefect.artifacts import (
    create_image_artifact,
    create_link_artifact,
    create_markdown_artifact,
)
from prefect.client.schemas.objects import State
from prefect.context import FlowRunContext
from prefect.events import emit_event
from prefect.runtime import flow_run
from prefect.states import Completed, Failed

from woe_lib.audit.stages.publish import AuditOutcome
from woe_lib.flows.serving.alerts import failing
from woe_lib.flows.web.serving import app_url
from woe_lib.hashing import digest
from woe_lib.report import words
from woe_lib.report.charts import main_chart_png
from woe_lib.report.markdown import findings_markdown, summary_markdown
from woe_lib.report.results import Results, load_results
from woe_lib.spec.audit import Spec
from woe_lib.store.layout import Store
from woe_lib.text import printable

_MOST_EVENT_FINDINGS = 50
_MOST_LOGGED_FINDINGS = 20


class RunPage:
    """Names a flow run after its audit, and shows the results on its page."""

    def __init__(self, spec: Spec, store: Store) -> None:
        started = datetime.now(ZoneInfo(spec.timezone))
        self._store = store
        self._title = f"{words.one_line(spec.name, 60)} {started:%Y-%m-%d %H:%M}"
        if given := _given_name():
            self._title += f" ({given})"
        _rename(self._title)

    def finish(self, outcome: AuditOutcome, gate: bool) -> State[Any]:
        """Shows the results, and returns the state in which the run is to end."""
        emit_verdict(outcome)
        _rename(f"{outcome.verdict.upper()} {self._title}")
        results, app = load_results(self._store, outcome.audit_id), app_url(self._store)
        url = app and f"{app}/audits/{outcome.audit_id}"
        _log_results(results, url or f"{outcome.report} (`woe ui` opens it in a browser)")
        _publish_artifacts(results, url)
        headline = words.headline(results)
        if gate and results.gate.shut:
            name = "VerdictFail" if outcome.verdict == "fail" else "GateShut"
            why = f"The gate is shut: {'; '.join(results.gate.reasons)}."
            return Failed(name=name, message=f"{headline} {why}")
        # Without the gate, a failing verdict is an audit that worked.
        ending = "VerdictFail" if outcome.verdict == "fail" else "Completed"
        return Completed(name=ending, message=headline, data=outcome)


def _given_name() -> str | None:
    """Returns the name that the run was started under, if someone could have chosen it.

    Prefect does not record whether a name was typed or made up, so both kinds are kept.
    """
    context = FlowRunContext.get()
    assert context and context.flow and context.flow_run
    run = context.flow_run
    submitted = run.deployment_id and not run.auto_scheduled
    return run.name if submitted or context.flow.flow_run_name else None


def _rename(name: str) -> None:
    with get_client(sync_client=True) as client:
        client.set_flow_run_name(flow_run.id, name)


def _log_results(results: Results, report: str) -> None:
    log = get_run_logger()
    for finding in results.problems[:_MOST_LOGGED_FINDINGS]:
        about = words.subject(finding) or words.topic(finding)
        log.warning(
            printable(f"{words.status(finding)} {about}: {finding.message} {finding.next_step}")
        )
    log.info(printable(f"{results.record.verdict.upper()}: {words.headline(results)}"))
    log.info(printable(f"Report: {report}"))


def slug(name: str) -> str:
    """Returns a name in the characters that Prefect allows in a key. Distinct names stay so."""
    plain = re.sub(r"[^a-z0-9]+", "-", name.lower())[:60].strip("-")
    return name if plain == name else f"{plain}-{digest(name)[:6]}".lstrip("-")


def _publish_artifacts(results: Results, url: str | None) -> None:
    """Publishes the results, keyed by the audit's name so that Prefect lists their history."""
    key = slug(results.record.name)
    chart = "data:image/png;base64," + base64.b64encode(main_chart_png(results)).decode()
    create_markdown_artifact(
        findings_markdown(results), f"{key}-findings", "Every check, worst first"
    )
    create_image_artifact(chart, f"{key}-chart", "Rows by verdict, and mean agreement")
    verdict = f"Verdict: {results.record.verdict}"
    create_markdown_artifact(summary_markdown(results, url), f"{key}-summary", verdict)
    if url:
        create_link_artifact(url, "Open the report", f"{key}-report", "The report, in the web app")


def emit_verdict(outcome: AuditOutcome) -> None:
    """Emits the Prefect event `woe.audit.VERDICT`, with the failing findings."""
    failures = [asdict(finding) for finding in failing(outcome)[:_MOST_EVENT_FINDINGS]]
    payload = {"audit_id": outcome.audit_id, "verdict": outcome.verdict, "report": outcome.report}
    _emit(outcome.name, outcome.verdict, payload | {"failing": failures})


def emit_error(name: str, error: Exception) -> None:
    """Emits the Prefect event `woe.audit.error`, with the error's message."""
    _emit(name, "error", {"error": str(error) or type(error).__name__})


def _emit(name: str, ending: str, payload: dict[str, Any]) -> None:
    resource = {"prefect.resource.id": f"woe.audit.{slug(name)}", "prefect.resource.name": name}
    emit_event(f"woe.audit.{ending}", resource, payload=payload)
