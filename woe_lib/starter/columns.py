"""Finds the columns that hold letters, and those that are one category between them."""

import re
from collections.abc import Collection

import pandas as pd

from woe_lib.data.read.table import Table
from woe_lib.data.text import as_text
from woe_lib.names import Matcher

_LETTER = re.compile(r"(?i)reason|adverse|factor|(^|[\W_])(rc|aarc|rsn|code)[\W_]*\d+$")
_SEPARATOR = re.compile(r"[_=:.\- ]")


def letter_columns(table: Table, features: Collection[str]) -> list[str]:
    """Returns the columns that are named like a letter's reasons, in the order of their numbers."""
    taken = Matcher(table.columns).present([*features])
    found = [name for name in table.columns if _LETTER.search(name) and name not in taken]
    # `woe reasons` writes the same reasons three times: by name, by code and in words.
    stems = [re.sub(r"\d+", "", name) for name in found]
    same = [
        name for name, stem in zip(found, stems, strict=True) if stem == max(stems, key=stems.count)
    ]
    same.sort(key=lambda name: [int(digits) for digits in re.findall(r"\d+", name)])
    # A place that no letter fills would ask every letter for one reason more.
    while len(same) > 1 and as_text(table.frame[same[-1]]).isna().all():
        same.pop()
    return same


def one_hot_groups(training: pd.DataFrame) -> dict[str, list[str]]:
    """Returns the columns of zeros and ones that share a prefix, and are never 1 together."""
    flags = [
        str(name)
        for name, values in training.items()
        if values.dtype.kind in "biuf" and values.isin((0, 1)).all()
    ]
    prefixes = {name[: found.end()] for name in flags for found in _SEPARATOR.finditer(name)}
    groups: dict[str, list[str]] = {}
    taken = Matcher(training.columns)
    for prefix in sorted(prefixes, key=lambda each: (len(each), each)):
        members = [name for name in flags if name.startswith(prefix)]
        if len(members) > 1 and training[members].sum(axis=1).max() <= 1:
            name = prefix.rstrip("_=:.- ")
            groups[name if name and not taken.find(name) else f"{prefix}group"] = members
            flags = [each for each in flags if each not in members]
    return groups


def stated_names(table: Table, letters: list[str], sheet: Table | None) -> set[str]:
    """Returns what the letters' cells state, and the features that the sheet of codes names."""
    columns = [table.frame[name] for name in letters]
    if sheet:
        columns += [sheet.frame[name] for name in Matcher(sheet.columns).present(["feature"])]
    return {text for column in columns for text in as_text(column.drop_duplicates()).dropna()}
