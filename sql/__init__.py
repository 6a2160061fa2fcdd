"""Loads the SQL of the views, the named reports and the pages, one query to a file."""

from functools import cache
from importlib.resources import files

from woe_lib.analyses import analyses, analysis_file


@cache
def query(path: str) -> str:
    """Returns the text of one query, such as "page/cells"."""
    return (files(__name__) / f"{path}.sql").read_text("utf-8")


def queries(folder: str) -> dict[str, str]:
    """Returns the queries in a folder, such as "reports", by name. Analyses add to "views"."""
    names = (file.name.removesuffix(".sql") for file in (files(__name__) / folder).iterdir())
    found = {name: query(f"{folder}/{name}") for name in names}
    if folder == "views":
        found |= {name: analysis_file(name, "view.sql") for name in analyses()}
    return dict(sorted(found.items()))


def named_query(name: str) -> str | None:
    """Returns the text of the report or the view with this name, or None if there is none."""
    name = name.replace("-", "_")
    return queries("reports").get(name) or (f"from {name}" if name in queries("views") else None)
