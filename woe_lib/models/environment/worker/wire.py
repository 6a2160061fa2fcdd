"""Sends plain data over a socket, between any two versions of Python, NumPy and pandas.

A message is JSON, followed by the bytes of the arrays that it mentions. In that JSON
every list starts with a word that says what it stands for. Reading a message runs no code.
"""

# ruff: noqa: B905
from __future__ import annotations

import datetime
import json
import socket
import struct
import sys
from decimal import Decimal
from typing import Any

import numpy as np

_LENGTH = struct.Struct("<Q")
_FEW = 64


def send(channel: socket.socket, value: Any) -> None:
    """Sends `value` as one message. Raises TypeError if it is not plain data."""
    arrays: list[Any] = []
    body = _encode(value, arrays)
    layouts = [(np.lib.format.dtype_to_descr(array.dtype), array.shape) for array in arrays]
    text = json.dumps([layouts, body]).encode()
    channel.sendall(_LENGTH.pack(len(text)) + text)
    for array in arrays:
        if array.size:
            channel.sendall(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)


def receive(channel: socket.socket) -> Any:
    """Returns the next message. Raises EOFError if the other side has gone."""
    (length,) = _LENGTH.unpack(_fill(channel, bytearray(_LENGTH.size)))
    layouts, body = json.loads(_fill(channel, bytearray(length)))
    arrays = [np.empty(shape, np.lib.format.descr_to_dtype(kind)) for kind, shape in layouts]
    for array in arrays:
        if array.dtype.hasobject:
            raise TypeError("An array of objects cannot arrive as bytes.")
        _fill(channel, array.reshape(-1).view(np.uint8))
    return _decode(body, arrays)


def in_order(returned: Any, index: Any) -> Any:
    """Returns a frame with its rows back in the order of `index`, since an index is not sent."""
    shuffled = hasattr(returned, "columns") and set(returned.index) == set(index)
    return returned.loc[index] if shuffled else returned


def _fill(channel: socket.socket, buffer: Any) -> Any:
    rest = memoryview(buffer)
    while len(rest):
        count = channel.recv_into(rest)
        if not count:
            raise EOFError
        rest = rest[count:]
    return buffer


def _encode(value: Any, arrays: list[Any]) -> Any:
    def tagged(tag: str, *parts: Any) -> list[Any]:
        return [tag, *(_encode(part, arrays) for part in parts)]

    pd, sparse = sys.modules.get("pandas"), sys.modules.get("scipy.sparse")
    if isinstance(value, np.generic) and value.dtype.kind in "biufU":
        return value.item()
    if value is None or isinstance(value, (bool, int, float, str)):
        return value
    if isinstance(value, (list, tuple)):
        return tagged("list" if isinstance(value, list) else "tuple", *value)
    if isinstance(value, dict):
        return tagged("dict", list(value), list(value.values()))
    if isinstance(value, (bytes, bytearray)):
        return tagged("bytes", np.frombuffer(value, np.uint8))
    if isinstance(value, np.ndarray):
        if value.dtype == object:
            return tagged(*_objects(value))
        if value.ndim == 2 and value.flags.f_contiguous and not value.flags.c_contiguous:
            return tagged("transposed", value.T)
        arrays.append(value)
        return ["array", len(arrays) - 1]
    if pd and isinstance(value, pd.DataFrame):
        return tagged("frame", list(value.columns), *(column for _, column in value.items()))
    if pd and isinstance(value, pd.Series):
        return tagged(*_column(value))
    if pd and (value is pd.NA or value is pd.NaT):
        return float("nan")
    if sparse and sparse.issparse(value):
        rows = value.tocsr()
        return tagged("sparse", rows.data, rows.indices, rows.indptr, rows.shape)
    for kind in (datetime.datetime, datetime.date, Decimal):
        if isinstance(value, kind):
            return [kind.__name__, str(value)]
    raise TypeError(f"a {type(value).__name__} is not plain data")


def _objects(array: Any) -> tuple[Any, ...]:
    """Returns an object array's tag and parts. Long text goes as distinct values and codes."""
    pd = sys.modules.get("pandas")
    if array.ndim == 2 and len(array) > _FEW and array.shape[1]:
        return ("side by side", *array.T)
    if pd and array.ndim == 1 and len(array) > _FEW:
        kind = pd.api.types.infer_dtype(array, skipna=False)
        if kind == "floating":
            return ("boxed", array.astype(np.float64))
        if pd.api.types.infer_dtype(array, skipna=True) in ("string", "boolean", "integer"):
            codes, distinct = pd.factorize(array)
            # Some encoders tell None from NaN.
            gaps = np.flatnonzero(codes < 0)
            codes[gaps[np.array([gap is None for gap in array[gaps]], dtype=bool)]] = -2
            return ("coded", [*distinct, None, np.nan], codes.astype(np.int32))
    return ("objects", array.ravel().tolist(), array.shape)


def _column(column: Any) -> tuple[Any, ...]:
    pd, dtype = sys.modules["pandas"], column.dtype
    if isinstance(dtype, np.dtype):
        return ("column", column.to_numpy(), "object" if dtype.kind == "O" else None)
    if isinstance(dtype, pd.CategoricalDtype):
        return ("category", column.cat.codes.to_numpy(), pd.Series(dtype.categories), dtype.ordered)
    if isinstance(dtype, pd.DatetimeTZDtype):
        return ("zoned", column.dt.tz_convert(None), str(dtype.tz))
    if dtype.kind in "biuf":
        numbers = column.to_numpy(dtype.numpy_dtype, na_value=0)
        return ("nullable", numbers, column.isna().to_numpy())
    # Each version of pandas gives text the type that is usual in it.
    codes, distinct = column.factorize()
    return ("text", [*distinct, np.nan], codes.astype(np.int32))


def _decode(value: Any, arrays: list[Any]) -> Any:
    if not isinstance(value, list):
        return value
    if value[0] == "array":
        return arrays[value[1]]
    return _MAKERS[value[0]](*(_decode(part, arrays) for part in value[1:]))


def object_array(values: list[Any], shape: Any = -1) -> Any:
    """Returns `values` as an array of objects, without unpacking any that are sequences."""
    array = np.empty(len(values), dtype=object)
    for at, value in enumerate(values):
        array[at] = value
    return array.reshape(shape)


def _pandas() -> Any:
    import pandas

    return pandas


def _frame(names: list[Any], *columns: Any) -> Any:
    frame = _pandas().DataFrame(dict(enumerate(columns)))
    frame.columns = names
    return frame


def _nullable(numbers: Any, gaps: Any) -> Any:
    kind = {"b": "BooleanArray", "f": "FloatingArray"}.get(numbers.dtype.kind, "IntegerArray")
    return _pandas().Series(getattr(_pandas().arrays, kind)(numbers, gaps))


def _category(codes: Any, levels: Any, ordered: bool) -> Any:
    return _pandas().Series(_pandas().Categorical.from_codes(codes, levels, ordered))


def _text(distinct: list[Any], codes: Any) -> Any:
    levels = _pandas().Series(distinct, dtype=None if len(distinct) > 1 else object)
    return _pandas().Series(levels.array.take(codes), dtype=levels.dtype)


def _sparse(data: Any, indices: Any, starts: Any, shape: Any) -> Any:
    from scipy.sparse import csr_matrix

    return csr_matrix((data, indices, starts), shape)


_MAKERS: dict[str, Any] = {
    "list": lambda *items: list(items),
    "tuple": lambda *items: items,
    "dict": lambda keys, values: dict(zip(keys, values)),
    "bytes": lambda array: array.tobytes(),
    "transposed": lambda array: array.T,
    "objects": object_array,
    "boxed": lambda array: array.astype(object),
    "coded": lambda distinct, codes: object_array(distinct)[codes],
    "side by side": lambda *columns: np.column_stack(columns),
    "frame": _frame,
    "column": lambda values, dtype: _pandas().Series(values, dtype=dtype, copy=False),
    "category": _category,
    "zoned": lambda utc, zone: utc.dt.tz_localize("UTC").dt.tz_convert(zone),
    "nullable": _nullable,
    "text": _text,
    "sparse": _sparse,
    "datetime": datetime.datetime.fromisoformat,
    "date": datetime.date.fromisoformat,
    "Decimal": Decimal,
}
