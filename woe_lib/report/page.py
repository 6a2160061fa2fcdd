"""Renders the HTML report, which is one file with no script and nothing to fetch."""

from collections.abc import Callable
from typing import Any

from markupsafe import Markup

from woe_lib.analyses import analyses, analysis_file
from woe_lib.report import shapes
from woe_lib.report.first_screen import first_screen
from woe_lib.report.history import History, load_history
from woe_lib.report.pictured import picturing
from woe_lib.report.queries import Queries, lines
from woe_lib.report.results import Results, read_results
from woe_lib.report.templating import render
from woe_lib.spec.audit import Spec
from woe_lib.stats.drift import ENOUGH_ROWS
from woe_lib.store.layout import AuditFolder, Store
from woe_lib.store.schemas import Line
from woe_lib.store.views import connect_audit, hide_people

# These bound the page's size for any audit. The page says so wherever one of them cuts.
MOST = {
    "grid_explainers": 5,
    "grid_hypotheses": 8,
    "worst_findings": 3,
    "changes": 4,
    "pictured": 12,
    "swaps": 6,
    "challenger_features": 8,
    "strip_rows": 150,
    "strip_features": 12,
    "map_rows": 500,
    "segments": 12,
    "least_stable": 5,
    "pairs": 30,
    "checks": 100,
    "groups": 20,
    "seeds": 50,
    "spec_text": 20_000,
}
WOE_BINS = 8
# A margin under this is one point of the explanation.
NEAR_TIE = 0.01


def page_html(store: Store, folder: AuditFolder, people: bool = True) -> str:
    """Returns the report of a completed audit as one HTML page, with or without its `people`."""
    return render("report.html", **_context(store, folder, people), row_url=None, audit_url=None)


def embedded_report(
    store: Store,
    folder: AuditFolder,
    *,
    row_url: Callable[[str], str],
    audit_url: Callable[[str], str],
) -> Markup:
    """Returns the report as one element, with ids as links, for a page that has `report.css`."""
    context = _context(store, folder)
    return Markup(render("body.html", **context, row_url=row_url, audit_url=audit_url))


def _context(store: Store, folder: AuditFolder, people: bool = True) -> dict[str, Any]:
    with connect_audit(store, folder) as views:
        results = read_results(views, store, folder)
        if not people:
            results = results.without_people()
            hide_people(views)
        cells = results.worst_cells(MOST["pictured"])
        sections = _sections(picturing(views, cells), _prohibited(results.spec))
        sections |= {name: lines(views, analysis_file(name, "section.sql")) for name in analyses()}
    history = load_history(results, cells)
    return dict(
        results=results,
        screen=first_screen(results),
        people=people and bool(results.row_ids),
        audit=results.record,
        cells=cells,
        grid=shapes.grid(results, MOST["grid_explainers"], MOST["grid_hypotheses"]),
        history=history,
        checks=results.problems + [f for f in results.findings if f.status in ("pass", "skipped")],
        most=MOST,
        woe_bins=WOE_BINS,
        enough_rows=ENOUGH_ROWS,
        near_tie=NEAR_TIE,
        may_miss_drift=_fewest_rows(results, history, sections["drift"]) < ENOUGH_ROWS,
        analyses={name: each for name, each in analyses().items() if sections[name]},
        shapes=shapes,
        **sections,
        **_record(results),
    )


def _prohibited(spec: Spec) -> list[str]:
    """Returns the features that the spec prohibits, and the groups that hold one."""
    references = (each.reference for each in spec.hypotheses.values() if each.match == "excludes")
    named = {name for each in references if isinstance(each, list) for name in each}
    return [*named, *(name for name, own in spec.data.groups.items() if named & {*own})]


def _sections(queries: Queries, prohibited: list[str]) -> dict[str, Any]:
    return {
        "agreement": queries.by_cell("agreement"),
        "weights": queries.by_cell("weights", bins=WOE_BINS),
        "frequencies": queries.by_cell(
            "frequencies",
            rows=MOST["strip_rows"],
            features=MOST["strip_features"],
            prohibited=prohibited,
        ),
        "points": queries.by_cell("map", rows=MOST["map_rows"]),
        "segments": queries.by_cell("segments", most=MOST["segments"]),
        "least_stable": queries.by_cell("least_stable", most=MOST["least_stable"]),
        "causes": queries.by_cell("causes"),
        "forecast": queries.by_cell("forecast"),
        "row_measures": queries.by_cell("row_measures", near_tie=NEAR_TIE),
        "swaps": queries.by_cell("swaps", most=MOST["swaps"]),
        "challengers": queries.lines("challengers", most=MOST["pictured"]),
        "challenger_features": queries.by_cell(
            "challenger_features", most=MOST["challenger_features"], prohibited=prohibited
        ),
        "challenger_segments": queries.by_cell("challenger_segments", most=MOST["segments"]),
        "disagreement": queries.lines("disagreement", most=MOST["pairs"]),
        "feature_stability": queries.lines("feature_stability"),
        "seeds": queries.lines("seeds", most=MOST["seeds"]),
    }


def _fewest_rows(results: Results, history: History | None, drift: list[Line]) -> int:
    """Returns the fewest rows in this audit or a baseline. Format 1's `drift` lacks that count."""
    earlier = {each.audit_id: each.row_count for each in history.audits} if history else {}
    counts = (line["baseline_row_count"] or earlier.get(line["baseline_id"]) for line in drift)
    return int(min([results.record.row_count, *filter(None, counts)]))


def _record(results: Results) -> dict[str, Any]:
    versions: dict[str, dict[str, str]] = {}
    for key, version in results.record.versions.items():
        place, _, library = key.rpartition(": ")
        versions.setdefault(place, {})[library] = version
    return {
        "spec": results.spec,
        "sources": results.record.sources,
        "versions": versions,
        "signoffs": [e for e in results.log.entries if e.audit_id == results.record.audit_id],
    }


def first_screen_html(results: Results) -> str:
    """Returns the first screen alone, as a page for a notebook's frame."""
    return render(
        "notebook.html",
        results=results,
        audit=results.record,
        screen=first_screen(results),
        history=None,
    )
