"""The DuckDB views of a store."""

import glob
import os
from collections.abc import Iterable, Iterator
from importlib.resources import files
from pathlib import Path

import duckdb
import pyarrow as pa

from woe_lib.store.attempts import is_running
from woe_lib.store.layout import FORMAT, AuditFolder, Store
from woe_lib.store.schemas import FORMAT_1_RESULTS, RESULTS, SCHEMAS, SHARED

_SCHEMA = "create schema if not exists stored"
_OFFLINE = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}


def connect(store: str | os.PathLike[str] | None = None) -> duckdb.DuckDBPyConnection:
    """An in-memory DuckDB connection with the views of a store.

    `store` defaults to $WOE_STORE, else ./woe-store. The views show the audits that were there
    at the time of the call.
    """
    opened = Store.open(store)
    return connect_to(opened, opened.folders())


def connect_to(store: Store, folders: list[AuditFolder]) -> duckdb.DuckDBPyConnection:
    """The views over some of a store's audits."""
    connection = _database()
    connection.execute(_SCHEMA)
    for view, query in _views(store, folders):
        try:
            connection.execute(_statement(view, query))
        except duckdb.Error as error:
            if (name := view.removeprefix("stored.")) == view or name not in SHARED:
                raise
            # A lost cache file spoils only the views that read it, and those say so.
            failing = _nulls(name, where=f"error({_quoted(str(error).splitlines()[0])})")
            connection.execute(_statement(view, failing))
    return connection


def view_statements(store: Store, folders: list[AuditFolder]) -> Iterator[str]:
    """The SQL that makes the views in any DuckDB."""
    yield _SCHEMA
    yield from (_statement(view, query) for view, query in _views(store, folders))


def _statement(view: str, query: str) -> str:
    return f"create or replace view {view} as\n{query.rstrip()}"


def _views(store: Store, folders: list[AuditFolder]) -> Iterator[tuple[str, str]]:
    # In this order, an audit that finishes meanwhile is never taken for a dead one.
    stopped = [folder for folder in folders if not folder.completed and not is_running(folder)]
    completed = [folder for folder in folders if folder.completed]
    unfinished = set(folders) - set(completed)

    formats = [[folder for folder in completed if folder.format == n] for n in range(1, FORMAT + 1)]
    groups = {
        name: [[f.table(name) for f in own] for own in formats if own and _has(own[0], name)]
        for name in RESULTS
    }
    groups["audits"] += [[folder.attempt] for folder in sorted(unfinished, key=str)]
    groups |= _shared_files(store, groups["parts"])
    for name, found in groups.items():
        yield f"stored.{name}", _scan(name, found)
    ids = _list(folder.audit_id for folder in stopped)
    yield "stored.stopped", f"select unnest({ids}::varchar[]) as audit_id"
    yield from queries("views").items()


def queries(kind: str) -> dict[str, str]:
    """The packaged "views" or "reports", by name."""
    found = sorted((files("woe_lib.sql") / kind).iterdir(), key=lambda file: file.name)
    return {file.name.removesuffix(".sql"): file.read_text("utf-8") for file in found}


def _database() -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(config=dict(_OFFLINE))
    connection.execute("set timezone = 'UTC'; set enable_progress_bar = false")
    return connection


def _has(folder: AuditFolder, name: str) -> bool:
    return folder.format == FORMAT or name in FORMAT_1_RESULTS


def _shared_files(store: Store, parts: list[list[Path]]) -> dict[str, list[list[Path]]]:
    with _database() as connection:
        query = f"select distinct kind, folder from ({_scan('parts', parts)}) order by all"
        used = connection.execute(query).fetchall()
    return {
        name: [[store.cache / folder / f"{name}.parquet" for kind, folder in used if kind == name]]
        for name in SHARED
    }


def _scan(name: str, groups: list[list[Path]]) -> str:
    """The files of a group have the same columns. Those that a group lacks are NULL."""
    patterns = (_list(glob.escape(str(path)) for path in paths) for paths in groups if paths)
    scans = [f"from read_parquet({each}, hive_partitioning = false)" for each in patterns]
    return "\nunion all by name\n".join([_nulls(name, where="false"), *scans])


def _nulls(name: str, where: str) -> str:
    columns = ", ".join(f'null::{_type(f.type)} as "{f.name}"' for f in SCHEMAS[name])
    return f"select {columns} where {where}"


def _type(arrow: pa.DataType) -> str:
    if pa.types.is_map(arrow):
        return f"map({_type(arrow.key_type)}, {_type(arrow.item_type)})"
    if pa.types.is_list(arrow):
        return f"{_type(arrow.value_type)}[]"
    if pa.types.is_struct(arrow):
        return "struct(" + ", ".join(f"{field.name} {_type(field.type)}" for field in arrow) + ")"
    return "timestamptz" if pa.types.is_timestamp(arrow) else str(arrow)


def _list(texts: Iterable[str]) -> str:
    return "[" + ", ".join(map(_quoted, texts)) + "]"


def _quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
