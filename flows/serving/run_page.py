"""Shows a flow run's name, log and results in Prefect, and emits events for automations."""

import base64
import logging
import re
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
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
from prefect.states import Completed, Failed

from woe_lib.audit.stages.publish import AuditOutcome
from woe_lib.flows.serving.alerts import failing
from woe_lib.flows.web.serving import app_url
from woe_lib.hashing import digest
from woe_lib.report import words
from woe_lib.report.charts import main_chart_png
from woe_lib.report.first_screen import first_screen
from woe_lib.report.markdown import findings_markdown, summary_markdown
from woe_lib.report.results import Results, load_results
from woe_lib.spec.audit import Spec
from woe_lib.store.attempts import reason_for
from woe_lib.store.layout import Store
from woe_lib.text import printable

_MOST_EVENT_FINDINGS = 50
_MOST_LOGGED_FINDINGS = 3


class RunPage:
    """Names a flow run after its audit, and shows the results on its page.

    Prefect's form fills in a random name, and sends it just as it does a typed one. So that name
    goes to the log, and the run's own has the `label` and the parameters that were `given`.
    """

    def __init__(self, path: Path, given: dict[str, str], label: str | None) -> None:
        context = FlowRunContext.get()
        assert context and context.flow and context.flow_run
        self._run = run = context.flow_run
        self._name, self._started = path.stem, datetime.now(UTC)
        changes = ", ".join(f"{key} {words.one_line(text, 40)}" for key, text in given.items())
        label = label or (run.name if context.flow.flow_run_name else "")
        self._custom = ", ".join(filter(None, (words.one_line(label, 60).strip(), changes)))
        by_hand = run.deployment_id and not run.auto_scheduled
        submitted = f' It was submitted as "{run.name}".' if by_hand else ""
        self._rename()
        get_run_logger().info(
            printable(f"Auditing {path}{changes and ', with '}{changes}.{submitted}")
        )

    def name_after(self, spec: Spec) -> None:
        """Names the run after the spec, once that has been read, and no longer after its file."""
        self._name, self._started = spec.name, self._started.astimezone(ZoneInfo(spec.timezone))
        self._rename()

    def fail(self, error: Exception) -> None:
        """Emits the Prefect event `woe.audit.error`, with the error's message."""
        self._emit("error", {"error": reason_for(error)})

    def finish(self, outcome: AuditOutcome, store: Store, gate: bool) -> State[Any]:
        """Emits `woe.audit.VERDICT`, shows the results, and returns the run's final state."""
        failures = [asdict(finding) for finding in failing(outcome)[:_MOST_EVENT_FINDINGS]]
        about = {"audit_id": outcome.audit_id, "verdict": outcome.verdict, "report": outcome.report}
        self._emit(outcome.verdict, about | {"failing": failures})
        self._rename(outcome.verdict.upper())
        results, app = load_results(store, outcome.audit_id), app_url(store)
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

    def _rename(self, verdict: str = "") -> None:
        name = f"{verdict} {words.one_line(self._name, 60)} {self._started:%Y-%m-%d %H:%M}".strip()
        # The terminal's log takes the name from here.
        self._run.name = f"{name} ({self._custom})" if self._custom else name
        with get_client(sync_client=True) as client:
            client.set_flow_run_name(self._run.id, self._run.name)

    def _emit(self, ending: str, payload: dict[str, Any]) -> None:
        name = self._name
        resource = {"prefect.resource.id": f"woe.audit.{slug(name)}", "prefect.resource.name": name}
        emit_event(f"woe.audit.{ending}", resource, payload=payload)


def _log_results(results: Results, report: str) -> None:
    """Logs what was audited, the first screen, the worst findings and where the report is."""
    log, audit = get_run_logger(), results.record
    done = (f"Model: {words.model(results)}", f"Data: {audit.sampling_rule}")
    log.info("\n".join(map(words.one_line, (*done, f"Runs: {words.work(results)}"))))
    screen = (f"{audit.verdict.upper()}: {audit.name}", *first_screen(results).as_lines())
    level = logging.INFO if audit.verdict == "pass" else logging.WARNING
    log.log(level, "\n".join(map(words.one_line, screen)))
    for finding in results.worst_problems(_MOST_LOGGED_FINDINGS):
        about = words.subject(finding) or words.topic(finding)
        log.warning(
            printable(f"{words.status(finding)} {about}: {finding.message} {finding.next_step}")
        )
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
