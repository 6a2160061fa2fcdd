"""The HTML report: one file, with no script and nothing to fetch."""

import json
from collections.abc import Callable
from typing import Any

from markupsafe import Markup

from woe_lib.checks.drift import ENOUGH_ROWS, MAY_MISS
from woe_lib.report import shapes
from woe_lib.report.history import load_history
from woe_lib.report.pictured import Queries, picturing
from woe_lib.report.results import Results, read_results
from woe_lib.report.templating import render
from woe_lib.store.layout import AuditFolder, Store
from woe_lib.store.views import connect_audit

# These bound the page's size for any audit. The page says so wherever one of them cuts.
MOST = {
    "grid_explainers": 5,
    "grid_hypotheses": 8,
    "worst_findings": 3,
    "changes": 4,
    "pictured": 12,
    "strip_rows": 150,
    "strip_features": 12,
    "map_rows": 500,
    "segments": 12,
    "least_stable": 5,
    "drift_features": 6,
    "pairs": 30,
    "checks": 100,
    "groups": 20,
    "seeds": 50,
}
WOE_BINS = 8


def page_html(store: Store, folder: AuditFolder) -> str:
    """The report of a completed audit."""
    return render("report.html", **_context(store, folder), row_url=None, audit_url=None)


def embedded_report(
    store: Store,
    folder: AuditFolder,
    *,
    row_url: Callable[[str], str],
    audit_url: Callable[[str], str],
) -> Markup:
    """The report as one element, for a page that includes `report.css`. Ids become links."""
    context = _context(store, folder)
    return Markup(render("body.html", **context, row_url=row_url, audit_url=audit_url))


def _context(store: Store, folder: AuditFolder) -> dict[str, Any]:
    with connect_audit(store, folder) as views:
        results = read_results(views, store, folder)
        cells = results.worst_cells(MOST["pictured"])
        sections = _sections(picturing(views, cells))
    return dict(
        results=results,
        audit=results.audit,
        cells=cells,
        grid=shapes.grid(results, MOST["grid_explainers"], MOST["grid_hypotheses"]),
        history=load_history(results, cells),
        checks=results.problems + [f for f in results.findings if f.status in ("pass", "skipped")],
        most=MOST,
        woe_bins=WOE_BINS,
        enough_rows=ENOUGH_ROWS,
        may_miss_drift=any(MAY_MISS in finding.message for finding in results.findings),
        shapes=shapes,
        **sections,
        **_record(results),
    )


def _sections(queries: Queries) -> dict[str, Any]:
    return {
        "agreement": queries.by_cell("agreement"),
        "weights": queries.by_cell("weights", bins=WOE_BINS),
        "frequencies": queries.by_cell(
            "frequencies", rows=MOST["strip_rows"], features=MOST["strip_features"]
        ),
        "points": queries.by_cell("map", rows=MOST["map_rows"]),
        "segments": queries.by_cell("segments", most=MOST["segments"]),
        "least_stable": queries.by_cell("least_stable", most=MOST["least_stable"]),
        "causes": queries.by_cell("causes"),
        "forecast": queries.by_cell("forecast"),
        "drift": queries.lines("drift", most=MOST["drift_features"]),
        "row_measures": queries.by_cell("row_measures"),
        "disagreement": queries.lines("disagreement", most=MOST["pairs"]),
        "feature_stability": queries.lines("feature_stability"),
        "seeds": queries.lines("seeds", most=MOST["seeds"]),
    }


def _record(results: Results) -> dict[str, Any]:
    return {
        **{key: json.loads(results.audit[key]) for key in ("spec", "sources", "versions")},
        "options": {line["explainer"]: json.loads(line["options"]) for line in results.explainers},
    }
