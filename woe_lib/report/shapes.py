"""Turns the lines of queries into the shapes that the templates draw."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple

from woe_lib.report.cells import ResultCell
from woe_lib.report.results import Results
from woe_lib.stats.selection import ROUNDING
from woe_lib.store.schemas import Line

_VISIBLE_MOVE = 0.05


class HistogramBar(NamedTuple):
    """One bar of a histogram. `parts` are stacked, and counted by kind."""

    total: int
    parts: dict[str, int]


def grid(results: Results, most_explainers: int, most_hypotheses: int) -> list[list[ResultCell]]:
    """Returns a row per hypothesis, worst first, each with its worst cells in the spec's order."""
    rows: dict[str, list[ResultCell]] = defaultdict(list)
    for cell in results.cells_worst_first:
        rows[cell.hypothesis].append(cell)
    kept = [*rows.values()][:most_hypotheses]
    return [sorted(row[:most_explainers], key=lambda cell: cell.position) for row in kept]


def passing_budget(forecast: list[Line], cell: ResultCell) -> Line | None:
    """Returns the first larger budget forecast to pass, or None. A passing result gets None."""
    enough = (line for line in forecast if line["supported_share"] >= 1 - cell.tolerance - ROUNDING)
    return next((line for line in enough if line["factor"] > 1 and cell.status != "pass"), None)


def moves(drift: list[Line]) -> tuple[str, list[Line]]:
    """Returns the measure that shows a drift, and its lines with that as `before` and `now`.

    How often a feature is a reason is plainer than its share, but need not have moved.
    """
    known = all(line["frequency"] is not None for line in drift)
    gaps = (abs(line["frequency"] - line["baseline_frequency"]) for line in drift)
    measure = "frequency" if known and max(gaps) >= _VISIBLE_MOVE else "share"
    lines = [e | {"before": e[f"baseline_{measure}"], "now": e[measure]} for e in drift]
    return measure, sorted(lines, key=lambda e: (not e["stuck"], -abs(e["now"] - e["before"])))


def columns(lines: list[Line], bins: int) -> list[HistogramBar]:
    """Returns the bars of a histogram, from lines with `bin`, `kind` and `n`."""
    parts: list[dict[str, int]] = [{} for _ in range(bins)]
    for line in sorted(lines, key=lambda line: line["kind"]):
        parts[line["bin"]][line["kind"]] = line["n"]
    return [HistogramBar(sum(each.values()), each) for each in parts]


def shades(frequencies: list[float]) -> list[str]:
    """Returns a shade for each frequency: one for each third, and one each for 0 and 1."""
    return [("few", "half", "most", "all")[int(3 * f)] if f else "none" for f in frequencies]


def strip(kinds: Iterable[str]) -> dict[str, str]:
    """Returns, for each kind, an SVG path over its places in a line of unit squares."""
    paths: dict[str, str] = defaultdict(str)
    start = 0
    for kind, run in groupby(kinds):
        length = len(list(run))
        paths[kind] += f"M{start} 0h{length}v1h-{length}z"
        start += length
    return paths
