"""Recognises the folders in which only a log says which data files are part of the table."""

from collections.abc import Callable, Iterable
from fnmatch import fnmatch
from pathlib import PurePath

from woe_lib.errors import InputError

DELTA, DELTA_LOG = "Delta", "_delta_log"
# By format: a folder in the table, and a pattern for a name in that.
_MARKS = {
    DELTA: (DELTA_LOG, "[0-9]*"),
    "Iceberg": ("metadata", "*.metadata.json*"),
    "Hudi": (".hoodie", "hoodie.properties"),
    "Paimon": ("snapshot", "LATEST"),
    "Lance": ("_versions", "*.manifest"),
}

Listing = Callable[[str], list[str]]
"""Returns what a folder holds, here or in a bucket. It raises OSError if there is none."""


def table_format(folder: PurePath, listing: Listing) -> str | None:
    """Returns the name of the format of the table that is this folder, if it is one."""
    for name, (inside, pattern) in _MARKS.items():
        try:
            entries = listing(str(folder / inside))
        except OSError:
            continue
        if any(fnmatch(PurePath(entry).name, pattern) for entry in entries):
            return name
    return None


def refuse_parts_of_tables(source: str, paths: Iterable[PurePath], listing: Listing) -> None:
    """Raises InputError if a path is inside such a table, which also keeps its removed rows."""
    folders = {folder for path in paths for folder in path.parents if folder.name}
    # A partition is no table, and there may be thousands to ask a bucket about.
    for folder in sorted(folder for folder in folders if "=" not in folder.name):
        if name := table_format(folder, listing):
            fix = (
                "Name the table's own folder, and choose rows with `data.where`."
                if name == DELTA
                else f"{name} tables are not read. Export it to Parquet, or query it as a database."
            )
            raise InputError(
                f'{source} takes files of the {name} table "{folder.name}", where files stay after '
                f"their rows are changed or removed. {fix}"
            )
