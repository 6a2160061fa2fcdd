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
from woe_lib.audit.jobs import read_checks
from woe_lib.audit.measured import Inputs, Measured
from woe_lib.checks.check import Check, findings_of
from woe_lib.checks.finding import Finding, verdict_of
from woe_lib.report.page import page_html
from woe_lib.report.words import one_line
from woe_lib.spec.audit import Spec
from woe_lib.spec.stored import as_json, as_stored
from woe_lib.store.attempts import Attempt
from woe_lib.store.races import despite_removals
from woe_lib.store.schemas import read_table, table_of, write_lines, write_tables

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
    attempt: Attempt,
    spec: Spec,
    inputs: Inputs,
    measured: Measured,
    totals: aggregate.Totals,
    made: set[str],
    page: bool,
) -> Outcome:
    """`made` names the cache folders that this audit computed."""
    audit_id = attempt.folder.audit_id
    audit = attempt.line | _facts(inputs, measured, made)
    with attempt.publishing() as results:

        def write(name: str, lines: Iterable[_Line]) -> None:
            stamped = (line | {"audit_id": audit_id} for line in lines)
            write_lines(results / f"{name}.parquet", name, stamped)

        for name in aggregate.TABLES:
            _copy(name, [totals.folder], results, audit_id)
        for name in ("evidence", "shares"):
            _copy(name, [each.folder for each in measured.extracted], results, audit_id)
        write("explainers", _explainers(spec, measured))
        write("parts", _parts(inputs, measured))
        write_tables(results / "tile_rows.parquet", "tile_rows", _tile_rows(audit_id, measured))
        drift, drift_findings = despite_removals(
            attempt.store, lambda: compare_with_baseline(spec, attempt.store, results, audit)
        )
        write("drift", drift)
        findings = [*totals.findings(measured.hypotheses), *drift_findings, *_checks(measured)]
        write("findings", map(asdict, findings))
        verdict = verdict_of(findings)
        ending = {"status": "completed", "verdict": verdict, "finished_at": datetime.now(UTC)}
        write("audits", [audit | ending])
    computed, cached = audit["explanations_computed"], audit["explanations_cached"]
    report = _write_page(attempt) if page else ""
    return Outcome(audit_id, spec.name, verdict, computed, cached, findings, report)


def _write_page(attempt: Attempt) -> str:
    store, folder = attempt.store, attempt.folder
    try:
        attempt.write_report(despite_removals(store, lambda: page_html(store, folder)))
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


def _facts(inputs: Inputs, measured: Measured, made: set[str]) -> _Line:
    data, model = measured.data.summary(), measured.model and measured.model.summary
    tiles = measured.counted_tiles()
    computed = sum(tile.size for tile in tiles if tile.cells.folder.name in made)
    copied = ("training_hash", "audit_data_hash", "training_data", "audit_data", "sampling_rule")
    return {key: getattr(data, key) for key in copied} | {
        "sources": json.dumps(inputs.sources),
        "versions": json.dumps(measured.versions()),
        "row_count": data.rows,
        "explanations_computed": computed,
        "explanations_cached": sum(tile.size for tile in tiles) - computed,
        "model": model and model.description,
        "model_hash": model and model.model_hash,
        "score_name": model and model.score_name,
        "score": model and model.score,
    }


def _explainers(spec: Spec, measured: Measured) -> Iterator[_Line]:
    grouping, model = measured.hypotheses.grouping, measured.model
    feature_of = {
        column: feature
        for feature, members in zip(grouping.features, grouping.members, strict=True)
        for column in members
    }
    for name, series in measured.series.items():
        planned, runs = series.planned, measured.most_runs(name)
        plan, backgrounds = planned.plan, planned.background_rows()
        yield {key: getattr(plan, key) for key in ("engine", "scale", "samples", "slopes")} | {
            "explainer": name,
            "method": planned.options.method,
            "options": as_json(
                {k: v for k, v in as_stored(planned.options).items() if k != "method"}
            ),
            "runs": runs,
            "seeds": series.method and [run.seed for run in series.runs[:runs]],
            "background_rows": backgrounds and backgrounds[:runs],
            "spot_checks": plan.spot.pairs if plan.spot else 0,
            "spot_difference": plan.spot and plan.spot.difference,
            "spot_tolerance": plan.spot and plan.spot.tolerance,
            "output": str(spec.output) if model and model.summary.classes else None,
            "input_columns": grouping.columns,
            "features": grouping.features,
            "column_features": [feature_of[column] for column in sorted(feature_of)],
            "unusual_rows": measured.data.summary().unusual_rows,
        }


def _parts(inputs: Inputs, measured: Measured) -> Iterator[_Line]:
    """The cache folders that the views and `woe replay` read."""
    yield {"kind": "data", "folder": measured.data.folder.name}
    for key, model in inputs.models.items():
        if model.kept and not model.options.train:
            yield {"kind": "model", "series": key, "folder": model.kept.name}
    tiles = dict.fromkeys((t.explainer, t.cells.folder.name) for t in measured.counted_tiles())
    yield from ({"kind": "tiles", "explainer": name, "folder": folder} for name, folder in tiles)
    for each in measured.extracted:
        yield {"kind": "selections", "series": each.series, "folder": each.folder.name}


def _tile_rows(audit_id: str, measured: Measured) -> Iterator[pa.Table]:
    ids = pa.array(measured.data.row_ids(), pa.string())
    for name in measured.series:
        yield pa.concat_tables(
            table_of(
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


def _checks(measured: Measured) -> Iterator[Finding]:
    for name, series in measured.series.items():
        planned = series.planned
        checks: list[Check] = read_checks(planned.folder) if planned.folder else []
        if planned.model and planned.options.model:
            checks += read_checks(planned.model.folder)
        checks += measured.checks.get(name, [])
        yield from (replace(finding, explainer=name) for finding in findings_of(checks))
    if measured.model:
        yield from findings_of(read_checks(measured.model.folder))
    yield from findings_of(read_checks(measured.data.folder))
