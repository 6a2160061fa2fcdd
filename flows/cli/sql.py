"""Defines `woe sql`."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from woe_lib.errors import InputError, suggest
from woe_lib.flows.cli.common import StoreOption, say


class Format(StrEnum):
    """The formats in which `woe sql` can print a result."""

    table = "table"
    csv = "csv"
    json = "json"


def sql(
    query: Annotated[
        str | None, typer.Argument(metavar="[QUERY]", help="SQL, a .sql file or a report's name.")
    ] = None,
    store: StoreOption = None,
    output_format: Annotated[Format, typer.Option("--format")] = Format.table,
    views: Annotated[
        bool, typer.Option("--views", help="Print the SQL that makes the views in any DuckDB.")
    ] = False,
    audit: Annotated[
        str | None, typer.Option(metavar="ID", help="Show this audit alone in every view.")
    ] = None,
) -> None:
    """Query the store. With no query, list the reports and views."""
    import duckdb

    from woe_lib.store.export import WRITERS
    from woe_lib.store.layout import Store
    from woe_lib.store.races import retry_if_audit_deleted
    from woe_lib.store.views import database, view_statements

    opened = Store.open(store)
    if not opened.exists and (views or query):
        say(f"There is no store at {opened.root} yet, so the views are empty.")
    if query is None and not views:
        print(_listing())
        return

    def statements() -> list[str]:
        folders = opened.folders() if audit is None else [opened.folder(audit)]
        made, damage = view_statements(opened, folders)
        for each in damage:
            say(each.message)
        return made

    if views or query is None:
        print(*statements(), sep=";\n\n", end=";\n")
        return
    text = _text_of(query)
    try:
        with retry_if_audit_deleted(opened, lambda: database(statements())) as connection:
            if (result := connection.execute(text)) is not None:
                WRITERS[output_format](result, sys.stdout)
    except duckdb.Error as error:
        advice = "\nIf that is a file of the store, try again, then `woe verify`."
        unread = isinstance(error, duckdb.IOException)
        raise InputError(f"the query failed. {error}{advice if unread else ''}") from error


def _text_of(query: str) -> str:
    from woe_lib.sql import named_query, queries
    from woe_lib.text_files import read_text

    if text := named_query(query):
        return text
    if query.lower().endswith(".sql") and "\n" not in query and "-- " not in query:
        return read_text(Path(query), query)
    if (name := query.replace("-", "_")).isidentifier():
        known = [*queries("reports"), *queries("views")]
        raise InputError(f'there is no report or view named "{query}". {suggest(name, known)}')
    return query


def _listing() -> str:
    from woe_lib.sql import queries

    lines = []
    for kind, usage in (("reports", "woe sql NAME"), ("views", 'woe sql "from NAME"')):
        lines.append(f"{kind.capitalize()} ({usage})")
        for name, text in queries(kind).items():
            lines.append(f"  {name:<25}{text.splitlines()[0].removeprefix('-- ')}")
    return "\n".join(lines)
