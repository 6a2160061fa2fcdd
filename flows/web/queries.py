"""The files of `sql/web/`, and the few of the report's that the app shares."""

from importlib.resources import files


def query(name: str, folder: str = "web") -> str:
    return (files("woe_lib.sql") / folder / f"{name}.sql").read_text("utf-8")
