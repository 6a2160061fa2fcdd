"""Maps the user's columns to the numeric matrix that lime and shap need, and back."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype, is_integer_dtype, is_numeric_dtype

from woe_lib.arrays import Floats


@dataclass(frozen=True, eq=False)
class Column:
    """Encodes one feature. A category's code is its position in `levels`, which numbers lack.

    Levels are the training values in sorted order, then missing, then values seen only in the
    audited rows. So no training code depends on which rows are audited. For a numeric feature,
    `levels` is None.
    """

    name: str
    dtype: Any
    levels: pd.Series | None

    def encode(self, values: pd.Series) -> Floats:
        """Returns the values as floats. Raises ValueError for a category that has no code."""
        if self.levels is None:
            return np.asarray(values.to_numpy(dtype=np.float64, na_value=np.nan))
        known = pd.Index(self.levels.astype(object), dtype=object)
        codes = known.get_indexer(pd.Index(values.astype(object), dtype=object))
        gap = self.levels.isna().argmax() if self.levels.hasnans else -1
        codes = np.where(values.isna(), gap, codes)
        if (codes < 0).any():
            stranger = values.iloc[int(codes.argmin())]
            raise ValueError(f'"{self.name}" has no code for {stranger!r}: fit with these rows.')
        return np.asarray(codes, dtype=np.float64)

    def decode(self, codes: Floats) -> pd.Series:
        """Returns the values that `codes` stand for, in the training type if they fit it."""
        if self.levels is not None:
            levels, positions = self.levels, codes.astype(np.intp)
            decoded = pd.Series(levels.array.take(positions), dtype=levels.dtype)
            # NaN widens integer and boolean levels. A batch without any gets its type back.
            if levels.dtype != self.dtype and _holds(self.dtype, decoded):
                return decoded.astype(self.dtype)
            return decoded
        numbers = pd.Series(codes)
        # LIME draws fractions for integer columns. They reach the model unrounded, as in lime.
        return numbers.astype(self.dtype) if _holds(self.dtype, numbers) else numbers


@dataclass(frozen=True, eq=False)
class Encoding:
    """Converts between a frame of features and a numeric matrix, column by column."""

    columns: tuple[Column, ...]

    @classmethod
    def fit(
        cls, training: pd.DataFrame, rows: pd.DataFrame, categorical: Collection[str] = ()
    ) -> Self:
        """Returns an encoding of `training` that also has a code for every category in `rows`.

        Text, boolean, category and one- or two-valued columns are categorical without being named.
        """
        columns = []
        for name, values in training.items():
            coded = name in categorical or not is_numeric_dtype(values) or values.nunique() <= 2
            levels = _levels(values, rows[name]) if coded else None
            columns.append(Column(str(name), values.dtype, levels))
        return cls(tuple(columns))

    @property
    def features(self) -> list[str]:
        """The names of the features, in the order of the matrix's columns."""
        return [column.name for column in self.columns]

    @property
    def categorical(self) -> list[int]:
        """The positions of the categorical columns."""
        return [j for j, column in enumerate(self.columns) if column.levels is not None]

    def encode(self, frame: pd.DataFrame) -> Floats:
        """Returns the frame as a (row, feature) matrix. A missing number stays NaN."""
        return np.column_stack([column.encode(frame[column.name]) for column in self.columns])

    def decode(self, matrix: Floats) -> pd.DataFrame:
        """Returns the frame that `matrix` stands for, with the training data's names and types."""
        if all(column.levels is None and column.dtype == np.float64 for column in self.columns):
            return pd.DataFrame(matrix, columns=self.features, copy=False)
        decoded = {
            column.name: column.decode(matrix[:, j]) for j, column in enumerate(self.columns)
        }
        return pd.DataFrame(decoded, copy=False)


def _holds(dtype: Any, values: pd.Series) -> bool:
    """Returns whether `values` fit `dtype` without rounding to integers or losing a NaN."""
    if not (is_integer_dtype(dtype) or is_bool_dtype(dtype)):
        return bool(is_numeric_dtype(dtype))
    numbers = values.to_numpy(dtype=np.float64, na_value=np.nan)
    if not isinstance(dtype, np.dtype):
        numbers, dtype = numbers[~np.isnan(numbers)], dtype.numpy_dtype
    with np.errstate(invalid="ignore"):
        return bool((numbers.astype(dtype) == numbers).all())


def _sorted(values: pd.Series) -> list[Any]:
    distinct = values.dropna().unique().tolist()
    return sorted(distinct, key=lambda level: (isinstance(level, str), level))


def _levels(training: pd.Series, rows: pd.Series) -> pd.Series:
    seen = _sorted(training)
    known = set(seen)
    unseen = [level for level in _sorted(rows) if level not in known]
    gaps = pd.concat([training[training.isna()].head(1), rows[rows.isna()].head(1)]).head(1)
    levels = pd.Series([*seen, *gaps.tolist(), *unseen], dtype=object)
    dtype = training.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        added = [level for level in unseen if level not in dtype.categories]
        if added:
            dtype = pd.CategoricalDtype([*dtype.categories, *added], ordered=dtype.ordered)
    elif is_numeric_dtype(dtype) and not _holds(dtype, levels):
        dtype = object if is_bool_dtype(dtype) else np.float64
    return levels.astype(dtype)
