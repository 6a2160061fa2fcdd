"""Screens the features for columns that the user may not have meant as features."""

from collections.abc import Collection, Mapping, Sequence

import pandas as pd

from woe_lib.checks import reading as report
from woe_lib.checks.check import Check
from woe_lib.data.columns import kinds
from woe_lib.data.read.table import Table
from woe_lib.data.text import as_text
from woe_lib.errors import InputError

_INFINITY = "(?i)[-+]?inf(?:inity)?"


def screen(
    features: pd.DataFrame, declared: set[str], trains: bool, label: str
) -> tuple[pd.DataFrame, list[Check]]:
    """Returns the features to use, and checks that name the date and id columns among them.

    If the audit trains the model, dates and free text are dropped. The user's own model keeps all
    of its inputs.
    """
    columns = {str(name): values for name, values in features.items() if name not in declared}
    dates = [name for name, values in columns.items() if kinds.is_date(values)]
    texts = [n for n, values in columns.items() if n not in dates and kinds.is_free_text(values)]
    serials = [name for name, values in columns.items() if kinds.is_serial(name, values)]
    days = [name for name, values in columns.items() if kinds.is_serial_date(name, values)]
    checks: list[Check] = [report.DateColumns(dates, left_out=trains), report.SerialDates(days)]
    if not trains:
        return features, [*checks, report.IdColumns([], texts + serials)]
    if len(dates + texts) == features.shape[1]:
        raise InputError(f"{label} has only dates and ids to train on. Add other columns.")
    kept = features.drop(columns=dates + texts)
    return kept, [*checks, report.IdColumns(texts, serials), report.TrainedOn(list(kept.columns))]


def infinities_made_gaps(
    tables: Sequence[tuple[Table, Mapping[str, str]]], missing: Collection[str]
) -> list[str]:
    """Returns the features in which a marker in `missing` turns infinities into missing values.

    Each table comes with its own names for the features.
    """
    if not pd.Series(list(missing), dtype="str").str.strip().str.fullmatch(_INFINITY).any():
        return []
    found = (
        name
        for table, headers in tables
        for name, own in headers.items()
        if as_text(table.frame[own]).str.fullmatch(_INFINITY).any()
    )
    return list(dict.fromkeys(found))
