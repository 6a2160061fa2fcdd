"""Reaching the verdict, and publishing the audit in the store."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pyarrow as pa

from woe_lib.audit.analysis import TABLES, Scrutiny
from woe_lib.audit.measurements import Inputs, Measured
from woe_lib.audit.record import audit_facts, explainer_lines
from woe_lib.audit.row_values import value_tables
from woe_lib.audit.stages import aggregate
from woe_lib.checks.catalog import read_checks
from woe_lib.checks.check import Check, findings_of
from woe_lib.checks.finding import Finding
from woe_lib.checks.verdict import verdict_of
from woe_lib.report.page import page_html
from woe_lib.report.words import one_line
from woe_lib.spec.audit import Spec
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
    scrutinies: list[Scrutiny],
    made: set[str],
    page: bool,
) -> Outcome:
    """`made` names the cache folders that this audit computed."""
    audit_id = attempt.folder.audit_id
    audit = attempt.line | audit_facts(inputs, measured) | _explanations(measured, made)
    with attempt.publishing() as results:

        def write(name: str, lines: Iterable[_Line]) -> None:
            stamped = (line | {"audit_id": audit_id} for line in lines)
            write_lines(results / f"{name}.parquet", name, stamped)

        for name in aggregate.TABLES:
            _copy(name, [totals.folder], results, audit_id)
        for name in ("evidence", "shares"):
            _copy(name, [each.folder for each in measured.extracted], results, audit_id)
        write("explainers", explainer_lines(spec, measured))
        values = value_tables(audit_id, measured.data)
        write_tables(results / "row_values.parquet", "row_values", values)
        write("parts", _parts(inputs, measured))
        write_tables(results / "tile_rows.parquet", "tile_rows", _tile_rows(audit_id, measured))
        for name in TABLES:
            write(name, (line for each in scrutinies if each.table == name for line in each.lines))
        further = (finding for each in scrutinies for finding in each.findings)
        findings = [*totals.findings(measured.hypotheses), *further, *_checks(measured)]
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


def _explanations(measured: Measured, made: set[str]) -> dict[str, int]:
    tiles = measured.counted_tiles()
    computed = sum(tile.size for tile in tiles if tile.cells.folder.name in made)
    cached = sum(tile.size for tile in tiles) - computed
    return {"explanations_computed": computed, "explanations_cached": cached}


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
