"""Checks the user's copies of the public files before any experiment starts."""

from collections.abc import Iterable
from pathlib import Path

from woe_lib.data.read.sources import read_source
from woe_lib.data.read.table import Hints
from woe_lib.errors import InputError, listed
from woe_lib.flows.paper.datasets import PublicData
from woe_lib.flows.paper.design import Experiment, Setup
from woe_lib.names import Matcher


def check_files(experiments: Iterable[Experiment], setup: Setup) -> list[str]:
    """Returns a note for each file that is missing or has an unexpected number of rows.

    Raises InputError if a file cannot be read or lacks a column.
    """
    users: dict[PublicData, list[str]] = {}
    for experiment in experiments:
        for dataset in experiment.datasets:
            users.setdefault(dataset, []).append(experiment.name)
    notes = []
    for dataset, names in users.items():
        if setup.data is None or not setup.has(dataset):
            notes.append(
                f"Skipping {dataset.name} in {listed(names)}. Save {dataset.origin} as "
                f"{dataset.file}, and give its folder with --data."
            )
        elif (rows := _count_rows(dataset, setup.data)) != dataset.rows:
            notes.append(
                f"{dataset.file} has {rows:,} rows, not {dataset.rows:,}, so its results may not "
                f"be comparable. It should be {dataset.origin}."
            )
    return notes


def _count_rows(dataset: PublicData, folder: Path) -> int:
    options = dataset.options
    needed = [options["target"], *options.get("drop", []), *options.get("categorical", [])]
    table = read_source(dataset.file, folder, Hints(names=needed))
    known = Matcher(table.columns)
    if absent := [name for name in needed if known.find(name) is None]:
        raise InputError(
            f"{folder / dataset.file} has no column {listed(absent)}. "
            f"Replace it with {dataset.origin}, or remove it to skip {dataset.name}."
        )
    return len(table.frame)
