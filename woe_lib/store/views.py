"""Builds the DuckDB views of a store."""

import glob
import json
import logging
import os
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from functools import cache, partial
from typing import Any

import duckdb
import pyarrow as pa

from woe_lib.sql import queries
from woe_lib.sql.connection import offline_connection
from woe_lib.store.damage import Damage, Fault, of_cached_file
from woe_lib.store.integrity import Survey, require_undamaged, survey
from woe_lib.store.labels import LABELLED, without_lone_labels
from woe_lib.store.layout import AuditFolder, Store
from woe_lib.store.log import read_log
from woe_lib.store.manifests import MANIFEST, faults
from woe_lib.store.races import retry_if_audit_deleted
from woe_lib.store.schemas import PERSONAL, RESULTS, SCHEMAS, SHARED
from woe_lib.store.verified import Verified, remembering

_log = logging.getLogger(__name__)
_SIGNOFFS = {
    **dict.fromkeys(("audit_id", "name"), "varchar"),
    "signed_at": "timestamptz",
    **dict.fromkeys(
        ("signed_by", "decision", "note", "code", "explainer", "hypothesis"), "varchar"
    ),
    "until": "date",
    "name_from": "varchar",
}


def connect(store: str | os.PathLike[str] | None = None) -> duckdb.DuckDBPyConnection:
    """Returns an in-memory DuckDB connection with the views of a store.

    `store` defaults to $WOE_STORE, else ./woe-store. The views show the audits that were there
    at the time of the call. A damaged one is left out and logged, and `audits` says why.
    """
    opened = Store.open(store)
    return retry_if_audit_deleted(opened, lambda: connect_to(opened, opened.folders()))


def connect_to(store: Store, folders: list[AuditFolder]) -> duckdb.DuckDBPyConnection:
    """Returns a connection with views over some of a store's audits. Damage is logged."""
    connection = database()
    statements, damage = view_statements(store, folders, connection)
    for each in damage:
        _log.warning("%s", each.message)
    for statement in statements:
        connection.execute(statement)
    return connection


def connect_audit(store: Store, folder: AuditFolder) -> duckdb.DuckDBPyConnection:
    """Returns a connection with views over one completed audit, after verifying its tables."""
    require_undamaged(store, folder)
    return connect_to(store, [folder])


def hide_people(views: duckdb.DuckDBPyConnection) -> None:
    """Empties the views that have lines about people, and hides a single row's segment values."""
    tables = {name: views.sql(f"from stored.{name}").to_arrow_table() for name in LABELLED}
    for name, table in without_lone_labels(tables).items():
        views.register(f"shown_{name}", table)
        views.execute(f"create or replace view stored.{name} as from shown_{name}")
    for name in (*PERSONAL, *SHARED):
        views.execute(f"create or replace view stored.{name} as {_scan(name, [])}")


def connect_to_audits(found: Survey) -> duckdb.DuckDBPyConnection:
    """Returns a connection with only the view `audits`, which opens one small file per attempt."""
    return database(_statements(_attempts(found) | {"audits": queries("views")["audits"]}))


def view_statements(
    store: Store, folders: list[AuditFolder], connection: duckdb.DuckDBPyConnection | None = None
) -> tuple[list[str], list[Damage]]:
    """Returns the SQL that makes the views in any DuckDB, and the damage that they leave out."""
    with remembering(store.root) as verified:
        found = survey(folders, verified)
        shared, lost = _shared(store, found, verified, connection or database())
    log = read_log(store)
    stored = {name: _scan(name, _tables(found, name)) for name in RESULTS} | shared
    stored["signoffs"] = _literal(_SIGNOFFS, map(asdict, log.entries))
    views = {f"stored.{name}": query for name, query in stored.items()} | _attempts(found)
    damage = [*found.damaged.values(), *lost, *filter(None, [log.damage])]
    return _statements(views | queries("views")), damage


def database(statements: Iterable[str] = ()) -> duckdb.DuckDBPyConnection:
    """Returns an in-memory, offline DuckDB connection in UTC, after running `statements` on it."""
    connection = offline_connection()
    for statement in statements:
        connection.execute(statement)
    return connection


def _statements(views: dict[str, str]) -> list[str]:
    macros = (text.rstrip() for text in queries("macros").values())
    made = (f"create or replace view {name} as\n{text.rstrip()}" for name, text in views.items())
    return ["create schema if not exists stored", *macros, *made]


def _attempts(found: Survey) -> dict[str, str]:
    """Returns the queries, by view name, that the view `audits` is built on."""
    records = [str(folder.attempt) for folder in found.recorded]
    recorded = set(found.recorded)
    nameless = _literal(
        {"audit_id": "varchar", "started_at": "timestamptz"},
        (
            {"audit_id": folder.audit_id, "started_at": folder.started_at}
            for folder in found.damaged
            if folder not in recorded
        ),
    )
    audits = _scan("audits", _tables(found, "audits"))
    if records:
        audits += f"\nunion all by name\n{_read(records, mixed=True)}"
    stopped = ({"audit_id": folder.audit_id} for folder in found.stopped)
    damaged = ({"audit_id": d.audit_id, "damage": d.message} for d in found.damaged.values())
    return {
        "stored.audits": f"{audits}\nunion all by name\n{nameless}",
        "stored.stopped": _literal({"audit_id": "varchar"}, stopped),
        "stored.damaged": _literal({"audit_id": "varchar", "damage": "varchar"}, damaged),
    }


def _tables(found: Survey, name: str, but: Iterable[str] = ()) -> list[list[str]]:
    """Returns the files of one table, in groups that have the same columns.

    Audits that have the same tables were written with the same columns. A release that adds a
    column must therefore add a table too, or group by more than this.
    """
    file, left_out = f"{name}.parquet", set(but)
    by_release: dict[frozenset[str], list[str]] = {}
    for folder, names in found.whole.items():
        if file in names and not (left_out and folder.audit_id in left_out):
            path = os.sep.join((str(folder.results), file))  # noqa: PTH118
            by_release.setdefault(frozenset(names), []).append(path)
    return list(by_release.values())


def _shared(
    store: Store, found: Survey, verified: Verified, connection: duckdb.DuckDBPyConnection
) -> tuple[dict[str, str], list[Damage]]:
    """Returns queries for the tables in the cache and those that point to them, and any damage.

    An audit that has lost one file of a kind is given none of that kind, since sums over the rest
    would be wrong.
    """

    @cache
    def fault_in(folder: str, kind: str) -> Fault | None:
        home, file = store.cache / folder, f"{kind}.parquet"
        return verified.fault([home / MANIFEST, home / file], partial(faults, home, folder, [file]))

    parts = _scan("parts", _tables(found, "parts"))
    query = f"select distinct audit_id, kind, folder from ({parts}) where kind in ? order by all"
    used = connection.execute(query, [list(SHARED)]).fetchall()
    lost = {(audit, kind): f for audit, kind, folder in used if (f := fault_in(folder, kind))}
    stored = {}
    for name in SHARED:
        folders = {f for audit, kind, f in used if kind == name and (audit, kind) not in lost}
        paths = [str(store.cache / folder / f"{name}.parquet") for folder in sorted(folders)]
        stored[name] = _scan(name, [paths])
    if lost:
        pairs = ({"audit_id": audit, "kind": kind} for audit, kind in lost)
        gone = _literal({"audit_id": "varchar", "kind": "varchar"}, pairs)
        stored["parts"] = f"from ({parts}) anti join ({gone}) using (audit_id, kind)"
        untiled = (audit for audit, kind in lost if kind == "tiles")
        stored["tile_rows"] = _scan("tile_rows", _tables(found, "tile_rows", but=untiled))
    return stored, [of_cached_file(audit, fault) for (audit, _), fault in lost.items()]


def _scan(name: str, groups: list[list[str]]) -> str:
    """Returns a query over groups of files with equal columns. Columns a group lacks are NULL."""
    nulls = ", ".join(f'null::{_sql_types()[f.type]} as "{f.name}"' for f in SCHEMAS[name])
    scans = (_read(paths) for paths in groups if paths)
    return "\nunion all by name\n".join([f"select {nulls} where false", *scans])


def _read(paths: list[str], mixed: bool = False) -> str:
    patterns = ", ".join(_quoted(glob.escape(path)) for path in paths)
    return f"from read_parquet([{patterns}], hive_partitioning = false, union_by_name = {mixed})"


def _literal(columns: Mapping[str, str], lines: Iterable[Mapping[str, Any]]) -> str:
    """Returns a query that holds a few lines inline. They go as JSON, so any text is safe."""
    text = json.dumps([{key: line[key] for key in columns} for line in lines], default=str)
    shape = json.dumps([columns])
    return f"select unnest(from_json_strict({_quoted(text)}, {_quoted(shape)}), recursive := true)"


@cache
def _sql_types() -> dict[pa.DataType, str]:
    """Returns DuckDB's name for each Arrow type that a stored table uses."""
    used = list({field.type for schema in SCHEMAS.values() for field in schema})
    empty = pa.schema((str(at), kind) for at, kind in enumerate(used)).empty_table()
    with database() as connection:
        return dict(zip(used, map(str, connection.from_arrow(empty).types), strict=True))


def _quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
