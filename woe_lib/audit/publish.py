"""Comparing with the baseline, reaching the verdict, and publishing the audit in the store."""

import json
import logging
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pyarrow as pa

from woe_lib.audit import aggregate
from woe_lib.audit.drift import compare_with_baseline
from woe_lib.checks.finding import Finding, verdict_of
from woe_lib.report.page import page_html
from woe_lib.report.words import one_line
from woe_lib.spec.audit import Spec
from woe_lib.store.attempts import Attempt
from woe_lib.store.files import replacing
from woe_lib.store.schemas import read_table, write_lines, write_tables
from woe_lib.tasks.pipeline import Gathered, Measured

_Line = dict[str, Any]

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outcome:
    """What a finished audit returns. Explanations are counted in rows x runs x explainers.

    `report` is the page's path, or empty if it was not written.
    """

    audit_id: str
    name: str
    verdict: str
    explanations_computed: int
    explanations_cached: int
    findings: list[Finding]
    report: str


def publish(
    attempt: Attempt, spec: Spec, gathered: Gathered, measured: Measured, page: bool
) -> Outcome:
    audit_id = attempt.folder.audit_id
    audit = attempt.line | _facts(gathered, measured)
    with attempt.publishing() as results:

        def write(name: str, lines: Iterable[_Line]) -> None:
            stamped = (line | {"audit_id": audit_id} for line in lines)
            write_lines(results / f"{name}.parquet", name, stamped)

        for name in aggregate.TABLES:
            _copy(name, [measured.tables], results, audit_id)
        for name in ("evidence", "shares"):
            _copy(name, measured.extracted.ranges, results, audit_id)
        write("explainers", _explainers(spec, gathered, measured))
        write("parts", _parts(gathered, measured))
        drift, drift_findings = compare_with_baseline(spec, attempt.store, results, audit)
        write("drift", drift)
        findings = [*measured.aggregate.findings, *drift_findings, *_checks(gathered, measured)]
        write("findings", map(asdict, findings))
        verdict = verdict_of(findings)
        ending = {"status": "completed", "verdict": verdict, "finished_at": datetime.now(UTC)}
        write("audits", [audit | ending])
    computed, cached = audit["explanations_computed"], audit["explanations_cached"]
    report = _write_page(attempt) if page else ""
    return Outcome(audit_id, spec.name, verdict, computed, cached, findings, report)


def _write_page(attempt: Attempt) -> str:
    folder = attempt.folder
    try:
        with replacing(folder.report) as draft:
            draft.write_text(page_html(attempt.store, folder), "utf-8")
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


def _copy(name: str, folders: list[Path], results: Path, audit_id: str) -> None:
    def stamped(folder: Path) -> pa.Table:
        table = read_table(folder / f"{name}.parquet")
        return table.set_column(0, "audit_id", pa.repeat(audit_id, len(table)))

    write_tables(results / f"{name}.parquet", name, map(stamped, folders))


def _facts(gathered: Gathered, measured: Measured) -> _Line:
    data, model, explained = gathered.data.about(), measured.model, measured.explained.values()
    computed = sum(each.computed for each in explained)
    total = data.rows * sum(each.planned.plan.runs for each in explained)
    facts = {
        "training_hash": data.training_hash,
        "audit_data_hash": data.audit_data_hash,
        "training_data": data.training_data,
        "audit_data": data.audit_data,
        "sampling_rule": data.sampling_rule,
        "sources": json.dumps(gathered.sources),
        "row_count": data.rows,
        "explanations_computed": computed,
        "explanations_cached": total - computed,
    }
    return facts | {
        "model": model and model.description,
        "model_hash": model and model.model_hash,
        "score_name": model and model.score_name,
        "score": model and model.score,
    }


def _explainers(spec: Spec, gathered: Gathered, measured: Measured) -> Iterator[_Line]:
    grouping, unusual_rows = measured.grouping, gathered.data.about().unusual_rows
    feature_of = {
        column: feature
        for feature, members in zip(grouping.features, grouping.members, strict=True)
        for column in members
    }
    copied = ["engine", "scale", "runs", "samples", "seeds", "background_rows", "slopes"]
    copied += ["spot_checks", "spot_difference", "spot_tolerance"]
    for name, each in measured.explained.items():
        options, plan = each.planned.options, each.planned.plan
        yield {key: getattr(plan, key) for key in copied} | {
            "explainer": name,
            "method": options.method,
            "options": options.model_dump_json(exclude={"method"}),
            "output": str(spec.output) if measured.model and measured.model.classifier else None,
            "input_columns": grouping.columns,
            "features": grouping.features,
            "column_features": [feature_of[column] for column in sorted(feature_of)],
            "unusual_rows": unusual_rows,
        }


def _parts(gathered: Gathered, measured: Measured) -> Iterator[_Line]:
    """The cache folders that the views and `woe replay` read."""
    yield {"kind": "data", "folder": gathered.data.folder.name}
    if gathered.model and gathered.model.file:
        yield {"kind": "model", "folder": gathered.model.file.parents[1].name}
    for name, each in measured.explained.items():
        line = {"kind": "attributions", "explainer": name, "series": each.planned.series}
        yield from (line | {"folder": block.name} for block in each.blocks)
    for part in measured.extracted.ranges:
        yield {"kind": "selections", "series": measured.extracted.series, "folder": part.name}


def _checks(gathered: Gathered, measured: Measured) -> Iterator[Finding]:
    for name, each in measured.explained.items():
        yield from (replace(finding, explainer=name) for finding in each.planned.plan.findings)
    if measured.model:
        yield from measured.model.findings
    yield from gathered.data.about().findings
