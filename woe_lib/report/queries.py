"""Runs the queries in `sql/page/`."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import duckdb

from woe_lib.sql import query
from woe_lib.store.schemas import Line

ByCell = dict[tuple[str, str], list[Line]]


@dataclass(frozen=True)
class Queries:
    """Runs the queries in `sql/page/` by name, on one connection to the views."""

    views: duckdb.DuckDBPyConnection

    def lines(self, name: str, **values: Any) -> list[Line]:
        """Returns the lines of a query. `values` fill its `$name` parameters."""
        return lines(self.views, query(f"page/{name}"), **values)

    def by_cell(self, name: str, **values: Any) -> ByCell:
        """Returns a query's lines by `ResultCell.key`. A cell with no line has an empty list."""
        found: ByCell = defaultdict(list)
        for line in self.lines(name, **values):
            found[line["explainer"], line["hypothesis"]].append(line)
        return found

    def run(self, name: str, **values: Any) -> None:
        """Executes a statement that has no result."""
        self.views.execute(query(f"page/{name}"), values)


def lines(views: duckdb.DuckDBPyConnection, sql: str, **values: Any) -> list[Line]:
    """Returns the lines of a query. `values` fill its `$name` parameters."""
    found: list[Line] = views.sql(sql, params=values or None).to_arrow_table().to_pylist()
    return found
