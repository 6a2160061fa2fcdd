"""Runs one SELECT in DuckDB, as a script."""

import json
import sys

import duckdb
import pyarrow as pa


def _only_selects(connection: duckdb.DuckDBPyConnection, query: str) -> bool:
    kinds = [statement.type for statement in connection.extract_statements(query)]
    if kinds != [duckdb.StatementType.MULTI]:
        return kinds == [duckdb.StatementType.SELECT]
    # A PIVOT makes several steps of any statement, but only a SELECT can be described.
    try:
        connection.extract_statements(f"describe {query}")
    except duckdb.ParserException:
        return False
    return True


def main() -> None:
    """Reads `[query, cell limit]` as JSON from stdin, and writes an Arrow stream to stdout."""
    query, most_cells = json.load(sys.stdin)
    connection = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "threads": 1,  # With more, joins and groupings come out in a varying order.
            "temp_directory": "",
        }
    )
    connection.execute("set enable_progress_bar = false; set TimeZone = 'UTC'")
    try:
        if not _only_selects(connection, query):
            sys.exit("it must be exactly one SELECT statement.")
        result = connection.sql(query)
        batches = result.limit(most_cells // len(result.columns) + 1).to_arrow_reader()
        with pa.ipc.new_stream(sys.stdout.buffer, batches.schema) as writer:
            for batch in batches:
                writer.write_batch(batch)
    except (duckdb.Error, OSError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
