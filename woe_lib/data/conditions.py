"""Selects rows by a DuckDB condition on their columns and the model's `prediction`."""

from collections.abc import Callable, Mapping

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa

from woe_lib.arrays import Floats, Ints
from woe_lib.errors import InputError
from woe_lib.sql.connection import offline_connection

_PREDICTION = "prediction"
_POSITION = "__position__"


class NoRowMeetsError(InputError):
    """A condition is true of no row."""


def rows_meeting(
    condition: str,
    key: str,
    table: pd.DataFrame,
    headers: Mapping[str, str],
    predictions: Callable[[], Floats] | None,
) -> Ints:
    """Returns the positions of the rows that meet `condition`. Raises InputError if none does.

    `key` names the condition in messages. `headers` gives aliases for columns. `predictions` is
    called only if the condition needs it, and is None without a model.
    """
    columns = {str(name): pa.array(values, from_pandas=True) for name, values in table.items()}
    taken = {name.lower() for name in columns}
    columns |= {own: columns[name] for name, own in headers.items() if own.lower() not in taken}
    if predictions:
        columns = {name: cells for name, cells in columns.items() if name.lower() != _PREDICTION}
    rows = pa.table({**columns, _POSITION: np.arange(len(table))})
    said = f'{key} is "{" ".join(condition.split())}", which'
    try:
        try:
            _select(condition, rows.slice(0, 0))
        except duckdb.BinderException as unbound:
            unknown = pa.nulls(len(rows), pa.float64())
            _select(condition, rows.append_column(_PREDICTION, unknown).slice(0, 0))
            if predictions is None:
                raise InputError(
                    f"{said} needs the model's prediction. Add a model, or use only columns."
                ) from unbound
            rows = rows.append_column(_PREDICTION, pa.array(predictions(), from_pandas=True))
        positions = _select(condition, rows)
    except duckdb.Error as error:
        raise InputError(
            f"{said} cannot be evaluated: {_reason(error)}. Write one DuckDB condition, with text "
            "in "
            "single quotes and unusual column names in double quotes."
        ) from error
    if not len(positions):
        raise NoRowMeetsError(f"{said} none of the {len(table):,} rows meets. Widen it.")
    return positions


def _select(condition: str, rows: pa.Table) -> Ints:
    with offline_connection(enable_external_access=False, threads=1) as connection:
        table, expression = connection.from_arrow(rows), duckdb.SQLExpression(condition)
        if (kinds := [str(kind) for kind in table.select(expression).types]) != ["BOOLEAN"]:
            raise duckdb.InvalidInputException(f"it gives {kinds[0]}, not true or false")
        kept = table.filter(expression).select(_POSITION).to_arrow_table()
        return np.sort(kept[_POSITION].to_numpy())


def mentions(condition: str | None, *names: str) -> bool:
    """Returns whether a condition may read a column that has one of these names."""
    words = ("columns", *(name.replace('"', '""').lower() for name in names))
    return condition is not None and any(word in condition.lower() for word in words)


def of_prediction(expression: str, key: str, predictions: Floats) -> Floats:
    """Returns the value of a DuckDB expression for each `prediction`, and NaN where it has none."""
    with offline_connection(enable_external_access=False, threads=1) as connection:
        try:
            table = connection.from_arrow(pa.table({_PREDICTION: predictions}))
            # A probability of exactly 0 or 1 has no logarithm, which is an error outside `try`.
            value = duckdb.SQLExpression(f"try({duckdb.SQLExpression(expression)})::double")
            return np.asarray(table.select(value).to_arrow_table()[0].to_numpy(), dtype=np.float64)
        except duckdb.Error as error:
            raise InputError(
                f'{key} is "{" ".join(expression.split())}", which cannot be evaluated: '
                f"{_reason(error)}. Write one DuckDB expression of `prediction` that gives a "
                "number."
            ) from error


def _reason(error: duckdb.Error) -> str:
    return " ".join(str(error).split("\n\n")[0].split()).rstrip(".")
