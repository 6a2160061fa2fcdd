"""Reaches the verdict, and publishes the audit in the store."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path

import pyarrow as pa

from woe_lib.audit.analysis import AnalysisResult, RunningAudit
from woe_lib.audit.cache.stage import Runner, Stage
from woe_lib.audit.measurements import AuditInputs, Measurements
from woe_lib.audit.record import audit_line, explainer_lines
from woe_lib.audit.row_values import value_tables
from woe_lib.audit.stages import aggregate
from woe_lib.checks.answers import Answer, answers_of, most_important_first
from woe_lib.checks.check import Check, findings_of
from woe_lib.checks.finding import Finding
from woe_lib.checks.verdict import verdict_of
from woe_lib.report.page import page_html
from woe_lib.report.words import one_line
from woe_lib.store.attempts import Attempt
from woe_lib.store.races import retry_if_audit_deleted
from woe_lib.store.schemas import Line, read_table, table_in_schema, write_lines, write_tables

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class AuditOutcome:
    """What a finished audit returns. Explanations are counted in rows x runs x explainers.

    `report` is the page's path, or empty if it was not written.
    """

    audit_id: str
    name: str
    verdict: str
    explanations_computed: int
    explanations_cached: int
    answers: dict[str, str]
    findings: list[Finding]
    report: str


@dataclass(frozen=True)
class Publish(Stage[AuditOutcome]):
    """Writes the audit's tables in one atomic step, and then its report if `page` is true.

    `weighed` has the findings on the hypotheses, and `analysed` each analysis's results.
    """

    name = "report"
    title = "Writing the report"
    label = "report"

    audit: RunningAudit
    weighed: list[Finding]
    analysed: dict[str, list[AnalysisResult]]
    input_checks: list[Check]
    page: bool

    @property
    def upstream(self) -> list[object]:
        return [self.audit.measured.totals, self.analysed]

    def run(self, runner: Runner) -> AuditOutcome:
        attempt, measured, findings = self.audit.attempt, self.audit.measured, self._findings()
        tiles, verdict = measured.counted_tiles(), verdict_of(findings)
        computed = sum(tile.size for tile in tiles if runner.was_computed(tile.cells.folder))
        cached = sum(tile.size for tile in tiles) - computed
        ending = {
            "status": "completed",
            "verdict": verdict,
            "finished_at": datetime.now(UTC),
            "explanations_computed": computed,
            "explanations_cached": cached,
        }
        with attempt.publishing() as results:
            self._write_tables(results, audit_line(self.audit) | ending, findings)
        report = _write_page(attempt) if self.page else ""
        audit_id, name = attempt.folder.audit_id, self.audit.spec.name
        answers = {str(each.question): str(each.answer) for each in answers_of(findings)}
        return AuditOutcome(audit_id, name, verdict, computed, cached, answers, findings, report)

    def _findings(self) -> list[Finding]:
        measured = self.audit.measured
        analysed = (each for results in self.analysed.values() for each in results)
        found = [
            *self.weighed,
            *(finding for each in analysed for finding in each.findings),
            *measured.explainer_findings(),
            *findings_of(self.input_checks),
        ]
        return most_important_first(found)

    def _write_tables(self, results: Path, record: Line, findings: list[Finding]) -> None:
        audit, measured, audit_id = self.audit, self.audit.measured, record["audit_id"]
        small: dict[str, Iterable[Line]] = {
            "audits": [record],
            "explainers": explainer_lines(audit.spec, measured),
            "parts": _parts(audit.inputs, measured),
            "findings": map(asdict, findings),
            "answers": map(_answer_line, answers_of(findings)),
        }
        for name, own in self.analysed.items():
            small[name] = [line for each in own for line in each.lines]
        large = {
            name: _stamped(measured.files(name), audit_id)
            for name in (*aggregate.TABLES, "evidence", "shares")
        }
        large["row_values"] = value_tables(audit_id, measured.data)
        large["tile_rows"] = _tile_rows(audit_id, measured)
        for name, lines in small.items():
            stamped = (line | {"audit_id": audit_id} for line in lines)
            write_lines(results / f"{name}.parquet", name, stamped)
        for name, tables in large.items():
            write_tables(results / f"{name}.parquet", name, tables)


def _write_page(attempt: Attempt) -> str:
    store, folder = attempt.store, attempt.folder
    try:
        attempt.write_report(retry_if_audit_deleted(store, lambda: page_html(store, folder)))
    except Exception as error:
        # The audit is already published, and the page can be drawn from it at any time.
        _log.warning(
            "The audit is saved, but its report could not be written (%s). "
            "Try again with: woe report %s --out report.html",
            one_line(f"{type(error).__name__}: {error}", 300),
            folder.audit_id,
        )
        return ""
    return str(folder.report)


def _stamped(files: list[Path], audit_id: str) -> Iterator[pa.Table]:
    """Yields each cached table with the audit's id filled in."""
    for table in map(read_table, files):
        yield table.set_column(0, "audit_id", pa.repeat(audit_id, len(table)))


def _parts(inputs: AuditInputs, measured: Measurements) -> Iterator[Line]:
    """Yields a line of `parts` for each cache folder that the views and `woe replay` read."""
    yield {"kind": "data", "folder": measured.data.folder.name}
    if inputs.table:
        yield {"kind": "table", "folder": inputs.table.folder.name}
    for key, model in inputs.models.items():
        if model.file:
            yield {"kind": "model", "series": key, "folder": model.file.parent.parent.name}
    tiles = dict.fromkeys((t.explainer, t.cells.folder.name) for t in measured.counted_tiles())
    yield from ({"kind": "tiles", "explainer": name, "folder": folder} for name, folder in tiles)
    for each in measured.extracted:
        yield {"kind": "selections", "series": each.series, "folder": each.folder.name}


def _tile_rows(audit_id: str, measured: Measurements) -> Iterator[pa.Table]:
    ids = pa.array(measured.data.row_ids(), pa.string())
    for name in measured.series:
        yield pa.concat_tables(
            table_in_schema(
                "tile_rows",
                {
                    "audit_id": audit_id,
                    "explainer": name,
                    "row_id": ids.take(cells.rows),
                    "tile": cells.folder.name,
                    "place": cells.places,
                    "first_run": cells.first,
                    "stop_run": cells.stop,
                    "run_offset": cells.offset,
                },
                len(cells.rows),
            )
            for cells in (tile.cells for tile in measured.counted_tiles(name))
        )


def _answer_line(answer: Answer) -> Line:
    behind = answer.finding and {"people": answer.finding.people, "code": answer.finding.code}
    return {"question": answer.question, "answer": answer.answer, **(behind or {})}
