"""`woe sql`."""

import sys
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from woe_lib.errors import InputError, suggest
from woe_lib.flows.cli.common import StoreOption, say


class Format(StrEnum):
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
) -> None:
    """Query the store. With no query, list the reports and views."""
    import duckdb

    from woe_lib.store.cleanup import user_of
    from woe_lib.store.damage import cache_remedy, result_remedy
    from woe_lib.store.export import WRITERS
    from woe_lib.store.layout import Store
    from woe_lib.store.views import connect_to, view_statements

    opened = Store.open(store)
    if not opened.exists and (views or query):
        say(f"There is no store at {opened.root} yet, so the views are empty.")
    if views:
        print(*view_statements(opened, opened.folders()), sep=";\n\n", end=";\n")
        return
    if query is None:
        print(_listing())
        return
    try:
        with connect_to(opened, opened.folders()) as connection:
            if (result := connection.execute(_text_of(query))) is not None:
                WRITERS[output_format](result, sys.stdout)
    except duckdb.Error as error:
        problem = str(error)
        if fix := result_remedy(problem) or cache_remedy(problem, partial(user_of, opened)):
            problem = f"{problem.splitlines()[0]}. {fix}"
        raise InputError(f"the query failed. {problem}") from error


def _text_of(query: str) -> str:
    from woe_lib.store.views import queries
    from woe_lib.text_files import read_text

    reports, name = queries("reports"), query.replace("-", "_")
    if name in reports:
        return reports[name]
    if name in queries("views"):
        return f"from {name}"
    if query.lower().endswith(".sql") and "\n" not in query and "-- " not in query:
        return read_text(Path(query), query).decode()
    if name.isidentifier():
        known = [*reports, *queries("views")]
        raise InputError(f'there is no report or view named "{query}". {suggest(name, known)}')
    return query


def _listing() -> str:
    from woe_lib.store.views import queries

    lines = []
    for kind, usage in (("reports", "woe sql NAME"), ("views", 'woe sql "from NAME"')):
        lines.append(f"{kind.capitalize()} ({usage})")
        for name, text in queries(kind).items():
            lines.append(f"  {name:<25}{text.splitlines()[0].removeprefix('-- ')}")
    return "\n".join(lines)
