"""Describes the columns that an endpoint says it takes, and casts our values to their types."""

import re
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from woe_lib.checks.endpoints import EndpointInputs
from woe_lib.data.columns.inputs import ModelInputs
from woe_lib.errors import InputError

TEXT, DATE, ANY = np.dtype(str), np.dtype("datetime64[ns]"), np.dtype(object)

_OWN_TYPES: dict[str, np.dtype[Any]] = {
    "boolean": np.dtype(bool),
    "integer": np.dtype(np.int64),
    **dict.fromkeys(("floating", "mixed-integer-float", "decimal"), np.dtype(np.float64)),
    **dict.fromkeys(("datetime64", "datetime", "date"), DATE),
}
_TRUTH = {True: True, False: False, "true": True, "false": False, "1": True, "0": False}


@dataclass(frozen=True)
class Field:
    """Describes one input column of an endpoint.

    name: None where columns go by position.
    dtype: its type. `ANY` leaves the values as they are.
    gaps: whether a missing value reaches the model as missing.
    """

    name: str | int | None
    dtype: np.dtype[Any]
    gaps: bool = True
    optional: bool = False


class RequestColumn(NamedTuple):
    """Holds one column of a request. `values` are ready for JSON, with None for a missing one."""

    name: str | int
    dtype: np.dtype[Any]
    values: list[Any]


@dataclass(frozen=True)
class Signature:
    """Describes the inputs that an endpoint declares.

    fields: one for each column, or none if the endpoint does not list them.
    otherwise: the field that every column has if they are not listed.
    """

    fields: tuple[Field, ...] = ()
    otherwise: Field = Field(None, ANY)

    @property
    def inputs(self) -> ModelInputs:
        """The same facts as a `ModelInputs`, for reading the data."""
        if not self.fields or any(field.name is None for field in self.fields):
            return ModelInputs(count=len(self.fields) or None)
        kinds = {str(field.name): field.dtype.kind for field in self.fields}
        text = frozenset(name for name, kind in kinds.items() if kind == "U")
        numeric = frozenset(name for name, kind in kinds.items() if kind in "fiu")
        optional = frozenset(str(field.name) for field in self.fields if field.optional)
        return ModelInputs(tuple(kinds), len(kinds), text, text, numeric, optional=optional)

    @property
    def check(self) -> EndpointInputs:
        """A check that says whether input types are declared, and which inputs are integers."""
        whole = [
            f"column {at}" if field.name is None else str(field.name)
            for at, field in enumerate(self.fields, 1)
            if field.dtype.kind in "iu"
        ]
        return EndpointInputs(bool(self.fields) or self.otherwise.dtype != ANY, whole)

    def paired(self, frame: pd.DataFrame) -> list[tuple[pd.Series, Field]]:
        """Returns each column that is sent, in the endpoint's order, with its field."""
        if names := self.inputs.names:
            named = zip(names, self.fields, strict=True)
            return [(frame[name], field) for name, field in named if name in frame]
        fields = self.fields or [self.otherwise] * frame.shape[1]
        return [(frame[name], field) for name, field in zip(frame, fields, strict=True)]

    def columns(self, frame: pd.DataFrame) -> list[RequestColumn]:
        """Returns the frame's columns in the endpoint's order and types."""
        return [typed(values, field) for values, field in self.paired(frame)]


def typed(values: pd.Series, field: Field) -> RequestColumn:
    """Returns a column cast to the field's type. Raises InputError if a value does not fit.

    The cast is made here because servers make it silently: 2.9 to 2, and "no" to true.
    """
    name, gaps = str(values.name), values.isna().to_numpy()
    present = values[~gaps]
    if isinstance(present.dtype, pd.CategoricalDtype):
        present = present.astype(present.dtype.categories.dtype)
    own = _OWN_TYPES.get(infer_dtype(present), TEXT)
    dtype = own if field.dtype == ANY else field.dtype
    if gaps.any() and not field.gaps:
        raise InputError(
            f'"{name}" has gaps, but the endpoint takes it as {dtype.name}, which cannot hold one. '
            "Declare it as a float in the model's signature, or fill the gaps as production does."
        )
    cells = np.full(len(values), None, dtype=object)
    if len(present):
        cells[~gaps] = np.array(_cast(present, own, dtype), dtype=object)
    return RequestColumn(name if field.name is None else field.name, dtype, cells.tolist())


def _cast(values: pd.Series, own: np.dtype[Any], dtype: np.dtype[Any]) -> list[Any]:
    if dtype.kind in "UM":
        written = {value: _written(value) for value in values.unique().tolist()}
        if dtype.kind == "M":
            written = _in_one_format(written)
        return [written[value] for value in values.tolist()]
    if dtype.kind == "b":
        truths = [_TRUTH.get(v.lower() if isinstance(v, str) else v) for v in values.tolist()]
        if None in truths:
            raise _mismatch(values, truths.index(None), "true or false")
        return truths
    numbers = pd.to_numeric(values, errors="coerce")
    if own == DATE or numbers.hasnans:
        raise _mismatch(values, int(numbers.isna().argmax()), "a number")
    floats = numbers.to_numpy(dtype=np.float64)
    if np.isinf(floats).any():
        raise InputError(
            f'"{values.name}" holds an infinity, which JSON cannot carry to an endpoint. Replace '
            "it with what production sends for such a row."
        )
    if dtype.kind == "f":
        return list(floats.tolist())
    # LIME draws fractions for whole numbers. Large ids would lose digits as floats.
    whole = numbers.tolist() if own.kind == "i" else [*map(round, floats.tolist())]
    for extreme in (min(whole), max(whole)):
        if not np.iinfo(dtype).min <= extreme <= np.iinfo(dtype).max:
            raise _mismatch(values, whole.index(extreme), dtype.name)
    return list(whole)


def _written(value: Any) -> str:
    if hasattr(value, "isoformat"):
        return str(value.isoformat())
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _in_one_format(written: dict[Any, str]) -> dict[Any, str]:
    """Returns ISO 8601 times all to one precision. MLflow holds them to the first one's format."""
    if len({re.sub(r"\d", "0", text) for text in written.values()}) == 1:
        return written
    try:
        times = {key: pd.to_datetime(text, format="ISO8601") for key, text in written.items()}
    except ValueError:
        return written
    unit = "nanoseconds" if any(time.nanosecond for time in times.values()) else "microseconds"
    return {key: time.isoformat(timespec=unit) for key, time in times.items()}


def _mismatch(values: pd.Series, at: int, wanted: str) -> InputError:
    return InputError(
        f'"{values.name}" holds "{values.iloc[at]}", but the endpoint takes it as {wanted}. Give '
        "the data as production sends it, or correct the model's signature."
    )
