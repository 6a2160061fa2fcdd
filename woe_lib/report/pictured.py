"""Running the page's queries, which cover only the results that it pictures."""

from collections import defaultdict
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

import duckdb

from woe_lib.report.results import Cell, Line, lines

ByCell = dict[tuple[str, str], list[Line]]

_PICTURED = """
    create temp table pictured as
    select unnest($explainers) as explainer, unnest($hypotheses) as hypothesis,
        unnest($statements) as statement
"""


@dataclass(frozen=True)
class Queries:
    """The files of `sql/page/`, on a connection that has the table `pictured`."""

    views: duckdb.DuckDBPyConnection

    def lines(self, name: str, **values: Any) -> list[Line]:
        query = (files("woe_lib.sql") / "page" / f"{name}.sql").read_text("utf-8")
        return lines(self.views, query, **values)

    def by_cell(self, name: str, **values: Any) -> ByCell:
        """By `Cell.key`. A cell with no line has an empty list."""
        found: ByCell = defaultdict(list)
        for line in self.lines(name, **values):
            found[line["explainer"], line["hypothesis"]].append(line)
        return found


def picturing(views: duckdb.DuckDBPyConnection, cells: list[Cell]) -> Queries:
    columns = {
        "explainers": [cell.explainer for cell in cells],
        "hypotheses": [cell.hypothesis for cell in cells],
        "statements": [cell.statement for cell in cells],
    }
    views.execute(_PICTURED, columns)
    return Queries(views)
