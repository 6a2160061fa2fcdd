"""Hashes each row's own values, whatever its position and whatever the other rows are."""

from hashlib import blake2b

import numpy as np
from numpy.typing import NDArray

from woe_lib.arrays import Floats
from woe_lib.data.columns.encoding import Column, Encoding

Keys = NDArray[np.void]
KEY = np.dtype("V16")


def row_keys(encoding: Encoding, rows: Floats, extra: Floats | None = None) -> Keys:
    """Returns a 16-byte hash per row, of the encoded `rows` and any `extra` numbers (row, n)."""
    parts = [_words(column, rows[:, j]) for j, column in enumerate(encoding.columns)]
    if extra is not None:
        parts.append(np.asarray(extra, dtype="<f8").view("<u8"))
    words = np.ascontiguousarray(np.column_stack(parts))
    return np.frombuffer(b"".join(blake2b(row, digest_size=16).digest() for row in words), KEY)


def _words(column: Column, values: Floats) -> NDArray[np.uint64]:
    if column.levels is None:
        # One bit pattern each for missing and for zero.
        return np.where(np.isnan(values), np.nan, values + 0.0).astype("<f8").view("<u8")
    # A level's code, and whether it is 1 or 1.0, can depend on the other rows.
    texts = [
        "" if gap else repr(int(level) if isinstance(level, float) and level % 1 == 0 else level)
        for level, gap in zip(column.levels.tolist(), column.levels.isna(), strict=True)
    ]
    hashes = b"".join(blake2b(text.encode(), digest_size=8).digest() for text in texts)
    return np.frombuffer(hashes, "<u8")[values.astype(np.intp)]
