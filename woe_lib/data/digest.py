"""Computes a checksum of a table's content, whatever format it was read from."""

import hashlib
import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api.types import is_float_dtype, is_integer_dtype

from woe_lib.data.text import as_text


def table_digest(frame: pd.DataFrame) -> str:
    """Returns the SHA-256 of the names and cells, in order. 12 and 12.0 are the same cell."""
    whole = hashlib.sha256()
    for name, values in frame.items():
        kind, parts = _content(values)
        whole.update(json.dumps([name, kind, len(values)]).encode())
        for part in parts:
            whole.update(part)
    return whole.hexdigest()


def _content(values: pd.Series) -> tuple[str, list[bytes]]:
    if isinstance(values.dtype, pd.CategoricalDtype):
        values = pd.Series(np.asarray(values))
    if is_float_dtype(values) or (is_integer_dtype(values) and not (values.abs() > 2**53).any()):
        numbers = values.to_numpy(dtype="<f8", na_value=np.nan)
        # One bit pattern each for missing and for zero.
        return "numbers", [np.where(np.isnan(numbers), np.nan, numbers + 0.0).tobytes()]
    cells = pa.table({"cells": as_text(values).fillna("")})["cells"].combine_chunks()
    joined = pc.binary_join(
        pa.LargeListArray.from_arrays([0, len(cells)], cells), pa.scalar("", cells.type)
    )
    lengths = pc.binary_length(cells).to_numpy().astype("<i8")
    return "text", [lengths.tobytes(), joined[0].as_buffer().to_pybytes()]
