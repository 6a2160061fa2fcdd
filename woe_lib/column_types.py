"""Names the Arrow types of stored columns, and gives a short way to list columns of one type."""

import pyarrow as pa

TEXT, WHOLE, REAL, FLAG = pa.string(), pa.int64(), pa.float64(), pa.bool_()
TIME, NAMES, REALS = pa.timestamp("us", "UTC"), pa.list_(pa.string()), pa.list_(pa.float64())

Column = tuple[str, pa.DataType]
"""A column's name and its type."""


def columns_of(kind: pa.DataType, names: str) -> list[Column]:
    """Returns a column of this type for each of the `names`, which are separated by spaces."""
    return [(name, kind) for name in names.split()]
