"""The results that a page pictures, which most of its queries keep to."""

import duckdb

from woe_lib.report.cells import ResultCell
from woe_lib.report.queries import Queries


def picturing(views: duckdb.DuckDBPyConnection, cells: list[ResultCell]) -> Queries:
    """The queries, on a connection that now has `cells` as the table `pictured`."""
    queries = Queries(views)
    queries.run(
        "pictured",
        explainers=[cell.explainer for cell in cells],
        hypotheses=[cell.hypothesis for cell in cells],
        statements=[cell.statement for cell in cells],
    )
    return queries
