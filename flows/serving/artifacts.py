"""What a flow run shows in Prefect: its progress, its results, and an event for automations."""

import base64
import re
import time
from dataclasses import asdict
from typing import Any, cast
from uuid import UUID

from prefect import get_run_logger
from prefect.artifacts import (
    create_image_artifact,
    create_markdown_artifact,
    create_progress_artifact,
    create_table_artifact,
    update_progress_artifact,
)
from prefect.events import emit_event

from woe_lib.audit.publish import Outcome
from woe_lib.flows.serving.alerts import failing
from woe_lib.report.charts import main_chart_png
from woe_lib.report.markdown import findings_rows, summary_markdown
from woe_lib.report.results import Results
from woe_lib.store.files import digest
from woe_lib.tasks.execution.progress import Progress

_UPDATE_SECONDS = 2
_MOST_EVENT_FINDINGS = 50


class RunProgress(Progress):
    """Keeps an artifact that shows the stage and how much of it is done, and tells `terminal`."""

    def __init__(self, terminal: Progress) -> None:
        self._terminal = terminal
        self._artifact = cast(UUID, create_progress_artifact(0, description="Starting"))
        self._title, self._done, self._total, self._shown_at = "", 0, 1, 0.0

    def finish(self) -> None:
        update_progress_artifact(self._artifact, 100, "Finished")

    def start(self, title: str, total: int) -> None:
        self._terminal.start(title, total)
        self._title, self._done, self._total = title, 0, total or 1
        self._show()

    def advance(self, amount: int) -> None:
        self._terminal.advance(amount)
        self._done += amount
        if time.monotonic() - self._shown_at > _UPDATE_SECONDS:
            self._show()

    def note(self, text: str) -> None:
        self._terminal.note(text)
        get_run_logger().info(text)

    def _show(self) -> None:
        update_progress_artifact(self._artifact, 100 * self._done // self._total, self._title)
        self._shown_at = time.monotonic()


def slug(name: str) -> str:
    """The name in the characters that Prefect allows in a key. Different names stay different."""
    plain = re.sub(r"[^a-z0-9]+", "-", name.lower())[:60].strip("-")
    return name if plain == name else f"{plain}-{digest(name)[:6]}".lstrip("-")


def publish_artifacts(results: Results) -> None:
    """Keyed by the audit's name, so that Prefect lists each one's history."""
    key = slug(results.audit["name"])
    chart = "data:image/png;base64," + base64.b64encode(main_chart_png(results)).decode()
    create_table_artifact(findings_rows(results), f"{key}-findings", "Every check, worst first")
    create_image_artifact(chart, f"{key}-chart", "Rows by verdict, and mean agreement")
    verdict = f"Verdict: {results.audit['verdict']}"
    create_markdown_artifact(summary_markdown(results), f"{key}-summary", verdict)


def emit_verdict(outcome: Outcome) -> None:
    failures = [asdict(finding) for finding in failing(outcome)[:_MOST_EVENT_FINDINGS]]
    payload = {"audit_id": outcome.audit_id, "verdict": outcome.verdict, "report": outcome.report}
    _emit(outcome.name, outcome.verdict, payload | {"failing": failures})


def emit_error(name: str, error: Exception) -> None:
    _emit(name, "error", {"error": str(error) or type(error).__name__})


def _emit(name: str, ending: str, payload: dict[str, Any]) -> None:
    resource = {"prefect.resource.id": f"woe.audit.{slug(name)}", "prefect.resource.name": name}
    emit_event(f"woe.audit.{ending}", resource, payload=payload)
