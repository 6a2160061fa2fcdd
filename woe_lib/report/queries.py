"""Running the queries of `sql/page/`."""

from collections import defaultdict
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

import duckdb

Line = dict[str, Any]
ByCell = dict[tuple[str, str], list[Line]]


@dataclass(frozen=True)
class Queries:
    views: duckdb.DuckDBPyConnection

    def lines(self, name: str, **values: Any) -> list[Line]:
        return lines(self.views, _text(name), **values)

    def by_cell(self, name: str, **values: Any) -> ByCell:
        """By `Cell.key`. A cell with no line has an empty list."""
        found: ByCell = defaultdict(list)
        for line in self.lines(name, **values):
            found[line["explainer"], line["hypothesis"]].append(line)
        return found

    def view(self, name: str) -> list[Line]:
        found: list[Line] = self.views.view(name).to_arrow_table().to_pylist()
        return found

    def run(self, name: str, **values: Any) -> None:
        self.views.execute(_text(name), values)


def lines(views: duckdb.DuckDBPyConnection, query: str, **values: Any) -> list[Line]:
    """The lines of a query. `values` fill its `$name` parameters."""
    found: list[Line] = views.sql(query, params=values or None).to_arrow_table().to_pylist()
    return found


def _text(name: str) -> str:
    return (files("woe_lib.sql") / "page" / f"{name}.sql").read_text("utf-8")
