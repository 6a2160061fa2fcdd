"""Turning the queries' lines into what the templates draw."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple

from woe_lib.report.results import Cell, Line, Results


class Grid(NamedTuple):
    """`rows` has a list for each hypothesis, with a cell for each of `explainers`."""

    explainers: list[str]
    rows: list[list[Cell]]


class Column(NamedTuple):
    """One bar of a histogram. `parts` are stacked, and counted by kind."""

    total: int
    parts: dict[str, int]


def grid(results: Results, most_explainers: int, most_hypotheses: int) -> Grid:
    """The explainers and the hypotheses with the worst results, in the spec's order."""
    worst = results.cells_worst_first
    explainers = [*dict.fromkeys(cell.explainer for cell in worst)][:most_explainers]
    worst = [cell for cell in worst if cell.explainer in explainers]
    hypotheses = [*dict.fromkeys(cell.hypothesis for cell in worst)][:most_hypotheses]
    kept = (c for c in results.cells if c.explainer in explainers and c.hypothesis in hypotheses)
    rows = [list(row) for _, row in groupby(kept, lambda cell: cell.hypothesis)]
    return Grid([cell.explainer for cell in rows[0]], rows)


def columns(lines: list[Line], bins: int) -> list[Column]:
    """From lines with `bin`, `kind` and `n`."""
    parts: list[dict[str, int]] = [{} for _ in range(bins)]
    for line in sorted(lines, key=lambda line: line["kind"]):
        parts[line["bin"]][line["kind"]] = line["n"]
    return [Column(sum(each.values()), each) for each in parts]


def shades(frequencies: list[float]) -> list[str]:
    """Thirds, with never and always apart."""
    return [("few", "half", "most", "all")[int(3 * f)] if f else "none" for f in frequencies]


def strip(kinds: Iterable[str]) -> dict[str, str]:
    """For each kind, an SVG path over its places in a line of unit squares."""
    paths: dict[str, str] = defaultdict(str)
    start = 0
    for kind, run in groupby(kinds):
        length = len(list(run))
        paths[kind] += f"M{start} 0h{length}v1h-{length}z"
        start += length
    return paths
