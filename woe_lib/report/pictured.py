"""Restricts the report's queries to the results that the page shows in detail."""

import duckdb

from woe_lib.report.cells import ResultCell
from woe_lib.report.queries import Queries


def picturing(views: duckdb.DuckDBPyConnection, cells: list[ResultCell]) -> Queries:
    """Creates the table `pictured` from `cells`, and returns the queries on that connection."""
    queries = Queries(views)
    queries.run(
        "pictured",
        explainers=[cell.explainer for cell in cells],
        hypotheses=[cell.hypothesis for cell in cells],
        statements=[cell.statement for cell in cells],
    )
    return queries
