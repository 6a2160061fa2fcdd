"""Formats the inputs of the audited rows for the view `row_values`."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.types import is_bool_dtype, is_integer_dtype, is_numeric_dtype

from woe_lib.audit.data import Data
from woe_lib.data.text import as_text
from woe_lib.errors import InputError
from woe_lib.store.schemas import table_in_schema

_EXACT_WHOLES = 2**53


class NoSuchRowError(InputError):
    """The id is neither among the audited rows nor in the table that they came from."""


def value_tables(audit_id: str, data: Data) -> Iterator[pa.Table]:
    """Yields a table per feature. `value` is left out where the view derives it from `number`."""
    # Imported explanations may come with no data.
    if not data.summary().training_hash:
        return
    ids = pa.array(data.row_ids(), pa.string())
    for feature, values in _inputs(data).items():
        columns = {"audit_id": audit_id, "row_id": ids, "feature": str(feature)}
        if is_numeric_dtype(values) and not is_bool_dtype(values):
            columns["number"] = values.to_numpy(dtype=np.float64, na_value=np.nan)
        if not _is_its_number(values):
            columns["value"] = _texts(values)
        yield table_in_schema("row_values", columns, len(ids))


def values_of_row(data: Data, row_id: str) -> dict[str, str | None]:
    """Returns one row's values as text, by feature, from the cached data."""
    if not data.summary().training_hash:
        return {}
    row = _inputs(data)[(data.row_ids() == row_id).to_numpy()]
    return {str(feature): _texts(values)[0].as_py() for feature, values in row.items()}


def _inputs(data: Data) -> pd.DataFrame:
    """Returns the rows' features, and after any engineered ones the other raw columns."""
    raw, features = data.frame("rows"), data.features("rows")
    return features.join(raw.drop(columns=features.columns, errors="ignore"))


def _is_its_number(values: pd.Series) -> bool:
    if is_integer_dtype(values):
        return bool((values.dropna().astype(float).abs() < _EXACT_WHOLES).all())
    return bool(values.dtype == np.float64)


def _texts(values: pd.Series) -> pa.Array:
    # Widened first, a float32 would gain digits that nobody wrote.
    single = values.dtype == np.float32
    return pa.array(pa.array(values).cast(pa.string()) if single else as_text(values), pa.string())
