"""Renders one offline page with the claims, Table 1 and the figures."""

import pandas as pd
from markupsafe import Markup

from woe_lib.flows.paper import summary
from woe_lib.flows.paper.claims import GRADING, span
from woe_lib.flows.paper.design import Setup
from woe_lib.flows.paper.experiments import stability, variance
from woe_lib.flows.paper.figures import FIGURES
from woe_lib.flows.paper.measures import minus_infinite, plus_infinite
from woe_lib.flows.paper.results import Result
from woe_lib.models.installed import versions
from woe_lib.report.style import figure, inline_svg
from woe_lib.report.templating import render


def render_page(results: list[Result], setup: Setup, notes: list[str]) -> str:
    """Returns the page's HTML. `notes` are sentences about the public files."""
    return render(
        "paper.html",
        "woe_lib.flows.paper",
        results=results,
        setup=setup,
        notes=notes,
        headline=summary.headline(results),
        work=summary.work(results),
        grading=GRADING,
        datasets=dict.fromkeys(d for r in results for d in r.experiment.datasets if setup.has(d)),
        versions=versions(),
        figures=FIGURES,
        chart=_chart,
        counts=_counts,
        stability=stability,
        variance=variance,
    )


def _chart(number: int, evidence: pd.DataFrame) -> Markup:
    chart = FIGURES[number]
    with figure(*chart.size) as drawing:
        chart.draw(drawing, evidence)
        return inline_svg(drawing, chart.title)


def _counts(evidence: pd.DataFrame, explainer: str, dataset: str) -> str:
    """Returns a cell of Table 1, as ranges over the splits."""
    rows = evidence[(evidence.explainer == explainer) & (evidence.subject == dataset)]
    if rows.empty:
        return "skipped"
    by_split = rows.groupby("split").woe
    return " / ".join(span(by_split.agg(sign).tolist()) for sign in (plus_infinite, minus_infinite))
