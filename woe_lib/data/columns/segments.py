"""Assigns each audited row to a segment."""

import pandas as pd
from pandas.api.types import is_bool_dtype, is_numeric_dtype

from woe_lib import limits
from woe_lib.data.numbers import bounded
from woe_lib.data.text import as_text
from woe_lib.errors import InputError

_MOST_NUMBERS = 20


def segment_labels(values: pd.Series) -> pd.Series:
    """Returns each row's segment as text, or missing. Many-valued numbers are cut at quartiles."""
    if is_numeric_dtype(values) and not is_bool_dtype(values) and values.nunique() > _MOST_NUMBERS:
        bands = values.groupby(pd.qcut(bounded(values), 4, labels=False, duplicates="drop"))
        return as_text(bands.transform("min")) + " to " + as_text(bands.transform("max"))
    if (count := values.nunique()) > limits.SEGMENT_VALUES:
        raise InputError(
            f'data.segments names "{values.name}", which has {count:,} values. The limit is '
            f"{limits.SEGMENT_VALUES:,}. Use a coarser column."
        )
    return as_text(values)
