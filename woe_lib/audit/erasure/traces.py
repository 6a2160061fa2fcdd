"""Takes quotations of people out of errors, alerts and the store's own Prefect history."""

import json
import sqlite3
from collections.abc import Callable
from contextlib import closing
from datetime import datetime
from pathlib import Path
from typing import Any

from woe_lib.store.access import lock, storing
from woe_lib.store.attempts import Attempt, record_faults
from woe_lib.store.layout import Store
from woe_lib.store.quotes import ERASED
from woe_lib.store.records import AuditRecord
from woe_lib.store.schemas import read_table

Test = Callable[[str], bool]
"""Returns whether a line of text quotes someone who is to go."""

_NO_ERROR = "The text of this error was erased, since it may have quoted a person."
# The columns of Prefect's tables that hold the text of logs, states, artifacts and events.
_TEXTS = ("message", "data", "payload", "resource", "related")
_BUSY_SECONDS = 60


def error_of(store: Store, attempt: AuditRecord) -> str:
    """Returns the error in an attempt's own record, or nothing if it has none left."""
    folder = store.located(attempt.audit_id)
    if next(record_faults(folder), None):
        return ""
    error = read_table(folder.attempt, ["error"])[0][0].as_py()
    return "" if error in (None, _NO_ERROR) else str(error)


def clear_error(store: Store, attempt: AuditRecord) -> None:
    """Replaces the error in an attempt's record."""
    folder = store.located(attempt.audit_id)
    Attempt(store, folder, *read_table(folder.attempt).to_pylist()).record(error=_NO_ERROR)


def clear_alerts(store: Store, quotes: Test, about: Test = bool) -> bool:
    """Clears the alerts that are `about` the matter. Returns whether any changed."""
    changed = False
    for path in store.root.glob("alerts/*.json"):
        with lock(path.with_suffix(".lock")):
            for draft in path.parent.glob(f".{path.name}.*.tmp"):
                draft.unlink()
            text = path.read_text("utf-8", "replace")
            changed |= _rewrite(path, text, _cleared_json(text, quotes, about))
    return changed


def clear_prefect(
    store: Store, quotes: Test, periods: list[tuple[datetime, datetime]] | None = None
) -> bool:
    """Clears Prefect's history, or what it recorded in some periods. Returns whether it changed."""
    changed, home = False, store.root / "prefect"
    if (log := home / "server.log").exists():
        text = log.read_text("utf-8", "replace")
        changed = _rewrite(log, text, _cleared(text, quotes, bool))
    if not (home / "prefect.db").exists():
        return changed
    try:
        with closing(sqlite3.connect(home / "prefect.db", _BUSY_SECONDS)) as database:
            database.execute("pragma secure_delete = on")
            with database:
                changed |= _clear_tables(database, quotes, periods)
            # Free pages and the write-ahead log keep text that no table has any more.
            database.execute("vacuum")
            if database.execute("pragma wal_checkpoint(truncate)").fetchone()[0]:
                raise sqlite3.OperationalError("its server is busy")
    except sqlite3.Error as error:
        raise OSError(f"Prefect's history in {home} could not be cleared ({error})") from error
    return changed


def _clear_tables(
    database: sqlite3.Connection, quotes: Test, periods: list[tuple[datetime, datetime]] | None
) -> bool:
    spans = [[f"{moment:%Y-%m-%d %H:%M:%S}" for moment in period] for period in periods or ()]
    columns = database.execute(
        "select own.name, info.name from sqlite_master as own, pragma_table_info(own.name) as info "
        "where own.type = 'table'"
    ).fetchall()
    for table, column in columns:
        if column in _TEXTS and (table, "created") in columns:
            query = f'select rowid, created, "{column}" from "{table}"'
            for line, created, text in database.execute(query).fetchall():
                within = periods is None or any(start <= created <= end for start, end in spans)
                if not (within and isinstance(text, str)):
                    continue
                if (cleared := _cleared_json(text, quotes, bool)) != text:
                    update = f'update "{table}" set "{column}" = ? where rowid = ?'
                    database.execute(update, (cleared, line))
    return database.total_changes > 0


def _cleared_json(text: str, quotes: Test, about: Test) -> str:
    """Returns a text without its lines that quote. If it is JSON, it stays so."""
    try:
        value = json.loads(text)
    except ValueError:
        return str(_cleared(text, quotes, about))
    return text if (cleared := _cleared(value, quotes, about)) == value else json.dumps(cleared)


def _cleared(value: Any, quotes: Test, about: Test) -> Any:
    if isinstance(value, dict):
        return {key: _cleared(item, quotes, about) for key, item in value.items()}
    if isinstance(value, list):
        return [_cleared(item, quotes, about) for item in value]
    if isinstance(value, str) and about(value):
        return "\n".join(ERASED if quotes(line) else line for line in value.split("\n"))
    return value


def _rewrite(path: Path, old: str, new: str) -> bool:
    if new != old:
        with storing(path) as draft:
            draft.write_text(new, "utf-8")
    return new != old
