"""Decides which columns of a table are the features, and reads their values."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import chain

import pandas as pd
from pandas.api.types import infer_dtype

from woe_lib import limits
from woe_lib.data.columns.cells import ColumnReader, Want
from woe_lib.data.columns.inputs import ModelInputs
from woe_lib.data.columns.kinds import is_unnamed
from woe_lib.data.read.table import Table
from woe_lib.data.text import as_text
from woe_lib.errors import InputError, listed, suggest
from woe_lib.names import Matcher
from woe_lib.spec.data import DataOptions


def choose_features(table: Table, options: DataOptions, inputs: ModelInputs) -> list[str]:
    """Returns the model's inputs if it names them, or else every column with no other role."""
    barred: dict[str, Sequence[str | None]] = {
        "data.target": [options.target],
        "data.weight": [options.weight],
        "data.score": [options.score],
        "data.drop": options.drop,
    }
    if inputs.names is not None:
        features = inputs.taken_from(table.columns)
        for key, names in barred.items():
            exact = Matcher(table.columns)
            if taken := set(exact.present(names)).intersection(exact.present(features)):
                raise InputError(
                    f"{key} names {listed(sorted(taken))}, which the model takes as an input. "
                    f"Remove it from {key}, or refit the model without it."
                )
    else:
        others = set(Matcher(table.columns).present(chain([options.id], *barred.values())))
        features = [n for n in table.columns if n not in others and not _is_index(table, n)]
        _check_count(table, features, inputs.count)
    if len(features) > limits.FEATURES:
        raise InputError(
            f"{table.label} has {len(features):,} features, and the limit is "
            f"{limits.FEATURES:,}. Audit a model with fewer inputs."
        )
    return features


def on_infinity(inputs: ModelInputs, trains: bool) -> str | None:
    """Returns the advice in the error for an infinite feature value, or None if one is allowed.

    Only a model that is trained here may have it read as missing: in the user's own model, that
    could change a prediction.
    """
    if trains:
        return "Correct it, or list it in data.missing."
    return "The model takes none. Replace it as production does." if inputs.finite else None


def locate(table: Table, features: Sequence[str], needed_by: str) -> dict[str, str]:
    """Returns the table's own spelling of each feature. Raises InputError if one is absent."""
    matcher = Matcher(table.columns)
    found = {name: own for name in features if (own := matcher.find(name)) is not None}
    # Where two features fall on one column, it belongs to the one that is spelled like it.
    owner = {own: name for name, own in sorted(found.items(), key=lambda pair: pair[0] == pair[1])}
    if absent := [name for name in features if name not in found or owner[found[name]] != name]:
        spare = [name for name in table.columns if name not in owner]
        near = suggest(absent[0], spare) if spare else ""
        raise InputError(
            f"{table.label} has no column {listed(absent)}, which {needed_by}. "
            + (near if near.startswith("Did") else "Add it, or correct the header.")
        )
    return found


def read_features(
    cells: ColumnReader, spelling: dict[str, str], inputs: ModelInputs, categorical: Sequence[str]
) -> pd.DataFrame:
    """Returns the training features. The types that the model saw outrank how the cells look."""
    matcher = Matcher(spelling)
    wants: dict[str, Want] = {}
    wants |= dict.fromkeys(matcher.present([*categorical, *inputs.categorical]), "category")
    wants |= dict.fromkeys(matcher.present(inputs.numeric), "number")
    wants |= dict.fromkeys(matcher.present(inputs.text), "text")
    columns = {name: cells.read(own, wants.get(name, "any")) for name, own in spelling.items()}
    return pd.DataFrame(columns, copy=False)


def with_empty_text(
    training: pd.DataFrame, audit: ColumnReader, inputs: ModelInputs
) -> pd.DataFrame:
    """Returns `training` with its empty columns as text, where the audited table has text there."""
    matcher = Matcher(audit.table.columns)
    for name in training.columns:
        if (
            name not in inputs.numeric
            and not training[name].count()
            and (own := matcher.find(name))
        ):
            # A column of numbers with a stray word is still refused, when it is read.
            with suppress(InputError):
                if infer_dtype(audit.read(own).dropna().tolist()) == "string":
                    training = training.astype({name: "str"})
    return training


def with_other_columns(
    cells: ColumnReader, features: pd.DataFrame, spelling: dict[str, str]
) -> pd.DataFrame:
    """Returns the features, followed by the table's other named columns."""
    used = {*spelling, *spelling.values(), *cells.table.ambiguous}
    others = [name for name in cells.table.columns if name not in used and not is_unnamed(name)]
    carried = pd.DataFrame({name: cells.carry(name) for name in others}, index=features.index)
    return pd.concat([features, carried], axis=1)


def _is_index(table: Table, name: str) -> bool:
    if not is_unnamed(name):
        return False
    values = as_text(table.frame[name])
    if name == table.columns[0] or (values.is_unique and values.str.isdigit().all()):
        return True
    raise InputError(
        f"{table.label}: column {table.columns.index(name) + 1} has values but no name. "
        f'Name it in the header, or list "{name}" in data.drop.'
    )


def _check_count(table: Table, features: list[str], count: int | None) -> None:
    if not features:
        raise InputError(
            f"{table.label} has no feature: each of its columns is the target, the id or dropped."
        )
    if count is not None and len(features) != count:
        fix = (
            "List the others in data.target, data.id or data.drop."
            if len(features) > count
            else "Give the columns that it was fitted on, in the same order."
        )
        raise InputError(
            f"{table.label} has {len(features)} feature columns ({listed(features, 12)}), "
            f"but the model takes {count}. {fix}"
        )
