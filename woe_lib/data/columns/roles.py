"""Reads the columns that a spec gives a role: target, id, score, groups and segments."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from woe_lib.data.columns.cells import ColumnReader
from woe_lib.data.read.table import Table
from woe_lib.errors import InputError, located
from woe_lib.hypotheses.groups import group_features
from woe_lib.names import Matcher
from woe_lib.spec.data import DataOptions

_FEWEST_TO_TRAIN = 5


def read_target(cells: ColumnReader, options: DataOptions) -> pd.Series:
    """Returns the target to train on, indexed by the positions of the rows that have one."""
    table, matcher = cells.table, Matcher(cells.table.columns)
    (name,) = matcher.present([options.target])
    labels = cells.read(name, "category" if name in matcher.present(options.categorical) else "any")
    labels = labels.dropna().infer_objects()
    if len(labels) < _FEWEST_TO_TRAIN:
        raise InputError(
            f"{table.label} has too few rows to train on: {len(labels)} with a target. "
            f"Give at least {_FEWEST_TO_TRAIN}."
        )
    if labels.nunique() == 1:
        raise InputError(
            f'{table.label}: column "{name}" is "{labels.iloc[0]}" in every row, so there is '
            "nothing to predict. Check data.target."
        )
    return labels.rename(name)


def read_weights(cells: ColumnReader, options: DataOptions) -> pd.Series | None:
    """Returns each training row's sample weight, or None if the spec names no such column."""
    if options.weight is None:
        return None
    table = cells.table
    name = Matcher(table.columns).resolve(
        options.weight, "data.weight", f"a column of {table.label}"
    )
    weights = cells.read(name, "number").astype(np.float64)
    if (wrong := ~(np.isfinite(weights) & (weights >= 0))).any():
        fault = "but data.weight needs a number of 0 or more in every row. Correct it."
        raise table.refusal(int(wrong.argmax()), name, fault)
    if not weights.any():
        raise InputError(f'{table.label}: column "{name}" is 0 in every row. Check data.weight.')
    return weights


def read_row_ids(table: Table, options: DataOptions) -> pd.Series:
    """Returns each row's id, or else its position. Raises InputError for empty or repeated ids."""
    if options.id is None:
        return pd.Series(np.arange(len(table.frame)))
    name = Matcher(table.columns).resolve(options.id, "data.id", f"a column of {table.label}")
    table.check_distinct(name)
    ids = ColumnReader(table, options.missing).text(name)
    if ids.isna().any():
        fault = "but every row needs an id. Fill it in, or remove data.id to number the rows."
        raise table.refusal(int(ids.isna().argmax()), name, fault)
    if not ids.is_unique:
        again = int(ids.duplicated().argmax())
        first = table.place(int((ids == ids.iloc[again]).argmax()))
        raise table.refusal(
            again,
            name,
            f"a duplicate of the id at {first.removeprefix(f'{table.label}: ')}. "
            "Make the ids unique, or remove data.id to number the rows.",
        )
    return ids


def read_training_ids(cells: ColumnReader, options: DataOptions) -> pd.Series | None:
    """Returns the training rows' ids, by which a person is erased. Some may repeat or be empty."""
    found = Matcher(cells.table.columns).present([options.id])
    return cells.text(found[0]).rename("row_id") if found else None


def read_groups(options: DataOptions, features: Sequence[str]) -> dict[str, list[str]]:
    """Returns the feature groups, with their columns spelled as the data spells them."""
    matcher, groups = Matcher(features), {}
    for group, names in options.groups.items():
        key = f"data.groups.{group}"
        groups[group] = list(dict.fromkeys(matcher.resolve(name, key) for name in names))
        if matcher.find(group) not in (None, *groups[group]):
            raise InputError(f"{key} has the name of a feature outside it. Rename the group.")
    with located("data."):
        group_features(features, groups)
    return groups


def read_segments(options: DataOptions, audit: pd.DataFrame, label: str) -> list[str]:
    """Returns the segment columns, spelled as the audit table spells them."""
    columns, kind = Matcher(audit.columns), f"a column of {label}"
    return list(dict.fromkeys(columns.resolve(n, "data.segments", kind) for n in options.segments))


def read_scores(cells: ColumnReader, options: DataOptions) -> pd.Series | None:
    """Returns the logged scores as text, or None if the spec names no score column."""
    if options.score is None:
        return None
    kind = f"a column of {cells.table.label}"
    return cells.digits(Matcher(cells.table.columns).resolve(options.score, "data.score", kind))


def carried_target(table: pd.DataFrame, options: DataOptions) -> pd.Series | None:
    """Returns the target column, or None if it is absent. Only training validates its values."""
    found = Matcher(table.columns).present([options.target])
    return table[found[0]] if found else None
