"""Records how a file spells its category levels before they are tidied."""

from collections.abc import Mapping, Sequence

import pandas as pd
from pandas.api.types import infer_dtype

from woe_lib.data.read.table import Table
from woe_lib.data.text import as_text

Spellings = dict[str, dict[str, str]]
"""By feature, the levels that tidying changed, and their commonest spelling in the file."""

_SPACES = "[ \t\r\n\xa0\u2000-\u200a\u202f\u3000]+"
_UNSEEN = "[\xad\u200b\u2060\ufeff]"


def changed_levels(
    features: pd.DataFrame, tables: Sequence[tuple[Table, Mapping[str, str]]]
) -> Spellings:
    """Returns, by feature, the file's spelling of each level that tidying changed.

    Each table comes with its own names for the features. The first table that has a level decides
    its spelling.
    """
    spellings: Spellings = {}
    for name in features.columns:
        if not _is_text(features[name]):
            continue
        written: dict[str, str] = {}
        for table, headers in tables:
            if _is_text(cells := table.frame[headers[name]]):
                levels = pd.Series(cells.astype("str").value_counts().index)
                for level, own in zip(as_text(levels).fillna(""), levels, strict=True):
                    written.setdefault(level, own)
        if changed := {level: own for level, own in written.items() if level and level != own}:
            spellings[name] = changed
    return spellings


def similar_levels(training: pd.DataFrame, audit: pd.DataFrame) -> dict[str, list[str]]:
    """Returns, by feature, the first levels that differ only in spaces or invisible characters."""
    similar = {}
    for name in training.columns:
        if _is_text(training[name]):
            both = (frame[name].drop_duplicates().astype("str") for frame in (training, audit))
            levels = pd.concat(both, ignore_index=True).dropna().drop_duplicates()
            looks = levels.str.replace(_UNSEEN, "", regex=True).str.replace(
                _SPACES, " ", regex=True
            )
            if (again := looks.duplicated()).any():
                similar[name] = levels[looks == looks[again].iloc[0]].tolist()
    return similar


def _is_text(values: pd.Series) -> bool:
    coded = isinstance(values.dtype, pd.CategoricalDtype)
    return bool(infer_dtype(values.cat.categories if coded else values) == "string")
