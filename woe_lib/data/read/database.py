"""Runs one SELECT on a database, through SQLAlchemy. No message holds the URL or its password."""

import datetime
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal
from pathlib import Path
from typing import Any
from urllib.parse import quote

import pyarrow as pa
import sqlalchemy
from sqlalchemy.exc import ArgumentError, NoSuchModuleError

from woe_lib.data.read.statement import refuse_writes
from woe_lib.data.read.table import check_size
from woe_lib.data.read.typed import UNTYPED
from woe_lib.data.text import spell
from woe_lib.errors import InputError
from woe_lib.spec.data import Database

_BATCH_ROWS = 20_000
_READ_ONLY = {
    **dict.fromkeys(["postgresql", "oracle"], "SET TRANSACTION READ ONLY"),
    **dict.fromkeys(["mysql", "mariadb"], "START TRANSACTION READ ONLY"),
    "sqlite": "PRAGMA query_only = ON",
}
# By a driver's module: how to install it.
_DRIVERS = {
    "psycopg": '`pip install "psycopg[binary]"`, or install woe-audit with its `postgres` extra',
    "psycopg2": "`pip install psycopg2-binary`",
    "MySQLdb": "`pip install mysqlclient`",
}
# By type code. Python's own numbers do not tell a `real` from a `double precision`.
_POSTGRESQL_TYPES = {21: pa.int16(), 23: pa.int32(), 700: pa.float32(), 701: pa.float64()}
_PLAIN = (type(None), int, float, Decimal, str, datetime.date)


def select(source: Database, label: str) -> pa.Table:
    """Returns the rows of the source's query. Raises InputError if it cannot be run."""
    url = _url(source.database_env)
    try:
        return _select(url, source.query, label)
    except InputError:
        raise
    except ModuleNotFoundError as error:
        module = (error.name or "").partition(".")[0]
        fix = _DRIVERS.get(module, f"`pip install {module}`")
        fault = f"needs the driver {module}, which is not installed. Run {fix}."
    except NoSuchModuleError:
        fault = (
            f'is for "{url.drivername}", which SQLAlchemy does not know. Start the URL with a name '
            "such as postgresql://, or install that database's SQLAlchemy dialect."
        )
    except Exception as error:  # A driver may raise anything for a URL that it dislikes.
        reason = _reason(_hidden(str(getattr(error, "orig", None) or error), url))
        fault = f"failed: {reason.rstrip('.')}. Check the query, and the URL in that variable."
    # Raised outside `except`, it does not carry the driver's error, which may quote the URL.
    raise InputError(f"{label} {fault}")


def _url(variable: str) -> sqlalchemy.URL:
    text = os.environ.get(variable, "").strip()
    # After a stray @, the rest of a password would be taken for the host, and shown.
    if not re.search("://[^:/]*:[^@]*@.*@", re.sub(r"\?\w+=.*", "", text)):
        with suppress(ArgumentError, ValueError):
            return sqlalchemy.make_url(text)
    raise InputError(
        f"The environment variable {variable} {'holds no valid URL' if text else 'is not set'}. "
        "Set it like postgresql://user:password@host/database, writing any other @ as %40."
    )


def _hidden(message: str, url: sqlalchemy.URL) -> str:
    secrets = [url.password or ""]
    for key, values in url.normalized_query.items():
        if re.search("pass|pwd|secret|token|key|credential|odbc|conninfo|dsn", key, re.IGNORECASE):
            secrets += values
    for secret in sorted(filter(None, secrets), key=len, reverse=True):
        message = message.replace(secret, "***").replace(quote(secret, safe=""), "***")
    return message


def _reason(message: str) -> str:
    """Returns a driver's first two lines, less any that quote the query or the data.

    Snowflake gives only the kind of error on the first.
    """
    said = re.split(r"\n(?=\s|LINE \d|DETAIL|CONTEXT|\[SQL|\(Background)", message.strip())[0]
    return " ".join(said.split("\n")[:2])


def _existing(url: sqlalchemy.URL) -> sqlalchemy.URL:
    """Returns a URL that cannot make a database, as SQLite and DuckDB do for a mistyped name."""
    name = url.database or ":memory:"
    if url.get_backend_name() not in ("sqlite", "duckdb") or name.startswith((":memory:", "md:")):
        return url
    if name.startswith("file:") and "uri" in url.query:
        return url if "mode" in url.query else url.update_query_dict({"mode": "rw"})
    if not Path(name).is_file():
        raise FileNotFoundError(
            "the database's file does not exist. A path after /// is relative to the working "
            "folder, and one after //// is absolute"
        )
    return url


def _select(url: sqlalchemy.URL, query: str, label: str) -> pa.Table:
    """Runs the query and commits nothing: leaving the connection rolls its transaction back."""
    engine = sqlalchemy.create_engine(_existing(url), poolclass=sqlalchemy.NullPool)
    refuse_writes(query, engine.dialect.name, label)
    with engine.connect() as connection:
        if read_only := _READ_ONLY.get(engine.dialect.name):
            connection.exec_driver_sql(read_only)
        options = {"stream_results": True, "no_parameters": True}
        with connection.exec_driver_sql(query, execution_options=options) as result:
            names = list(result.keys())
            known = _POSTGRESQL_TYPES if engine.dialect.name == "postgresql" else {}
            codes: list[Any] = [column[1] for column in result.cursor.description]
            chunks: list[list[pa.Table]] = [[] for _ in names]
            count = 0
            for rows in result.partitions(_BATCH_ROWS):
                count += len(rows)
                check_size(label, count * len(names))
                for j, values in enumerate(zip(*rows, strict=True)):
                    chunks[j].append(_chunk(values, known.get(codes[j]) if known else None))
    columns = [_joined(parts) for parts in chunks]
    fields = [column.field(0).with_name(name) for name, column in zip(names, columns, strict=True)]
    return pa.Table.from_arrays([column[0] for column in columns], schema=pa.schema(fields))


def _chunk(values: Sequence[Any], kind: pa.DataType | None) -> pa.Table:
    """Returns one batch of one column's cells, as a table."""
    if not all(issubclass(found, _PLAIN) for found in set(map(type, values))):
        return pa.table({"cells": [spell(value) or None for value in values]})
    try:
        cells = pa.array(values, kind)
    except (pa.ArrowException, OverflowError, TypeError):
        return _untyped(values)
    if pa.types.is_timestamp(cells.type) and cells.type.tz:
        cells = cells.cast(pa.timestamp("us", "UTC"))
    return pa.table({"cells": cells})


def _joined(chunks: list[pa.Table]) -> pa.Table:
    if chunks and not any(chunk.field(0).metadata for chunk in chunks):
        with suppress(pa.ArrowException):
            return pa.concat_tables(chunks, promote_options="permissive")
    return _untyped([value for chunk in chunks for value in chunk[0].to_pylist()])


def _untyped(values: Sequence[Any]) -> pa.Table:
    """Returns values of mixed types, which SQLite allows, as text to parse like a CSV file's."""
    schema = pa.schema([pa.field("cells", pa.string(), metadata=UNTYPED)])
    return pa.table({"cells": [spell(value) for value in values]}, schema)
