"""Opens the in-memory DuckDB connections that the product's own queries run on."""

from contextlib import suppress

import duckdb

_OFFLINE = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}


def offline_connection(**settings: bool | int) -> duckdb.DuckDBPyConnection:
    """Returns a connection in UTC that downloads no extension and draws no progress bar."""
    connection = duckdb.connect(config={**_OFFLINE, **settings})
    connection.execute("set timezone = 'UTC'")
    # In Jupyter without ipywidgets there is no bar, and DuckDB refuses to change the setting.
    with suppress(duckdb.InvalidInputException):
        connection.execute("set enable_progress_bar = false")
    return connection
