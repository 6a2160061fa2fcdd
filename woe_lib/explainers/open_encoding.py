"""Encodes rows that are not yet known when an explainer is prepared."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from woe_lib.arrays import Floats
from woe_lib.data.columns.encoding import Column, Encoding
from woe_lib.explainers.frames import require_same_kind

_NUMBERS = frozenset({float, int, np.float64, np.float32, np.int64, np.int32})


class OpenEncoding(Encoding):
    """Has codes for the categories of the training data and of the latest rows admitted.

    No training code ever changes, so whatever an explainer has prepared stays valid.
    """

    def __init__(self, encoding: Encoding, training: pd.DataFrame) -> None:
        self._fitted = self._current = encoding.columns
        self._seen = {
            column.name: training[[column.name]].drop_duplicates()
            for column in encoding.columns
            if column.levels is not None
        }
        self._codes = {
            j: {_key(level): code for code, level in column.levels.dropna().astype(object).items()}
            for j, column in enumerate(encoding.columns)
            if column.levels is not None
        }

    @property
    def columns(self) -> tuple[Column, ...]:
        return self._current

    def admit(self, rows: pd.DataFrame) -> tuple[Floats, bool]:
        """Returns the rows encoded as (row, feature), and whether a category needed a new code."""
        self._current = self._fitted
        if not self._seen:
            return rows.to_numpy(dtype=np.float64, na_value=np.nan), False
        columns, matrix = list(self._fitted), np.empty(rows.shape)
        for j, (name, values) in enumerate(rows.items()):
            try:
                matrix[:, j] = columns[j].encode(values)
            except ValueError:
                require_same_kind(str(name), self._seen[name][name], values)
                (columns[j],) = Encoding.fit(self._seen[name], rows, [name]).columns
                matrix[:, j] = columns[j].encode(values)
        self._current = tuple(columns)
        return matrix, self._current != self._fitted

    def admit_cells(self, cells: Sequence[Any]) -> Floats | None:
        """Returns one row encoded as (1, feature), without the cost of a frame.

        Returns None unless each cell is a plain number or a category that already has a code.
        """
        self._current, row = self._fitted, list(cells)
        try:
            for j, codes in self._codes.items():
                row[j] = codes[_key(row[j])]
            return np.array([row], np.float64) if _NUMBERS.issuperset(map(type, row)) else None
        except (KeyError, TypeError, OverflowError):
            return None


def _key(level: Any) -> tuple[bool, Any]:
    """Returns a level as a key of a dict. As in pandas, True is not the level 1."""
    return isinstance(level, bool | np.bool_), level
