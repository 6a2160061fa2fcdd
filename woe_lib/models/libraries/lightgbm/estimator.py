"""Wraps LightGBM's scikit-learn estimators and its raw booster."""

import re
import sys
from collections.abc import Callable
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype
from scipy import sparse

from woe_lib.arrays import Bools, Floats
from woe_lib.errors import InputError, listed
from woe_lib.models.calls import as_outputs, class_labels
from woe_lib.models.estimator import Estimator, as_floats, both_classes, margin_scale
from woe_lib.models.levels import Levels
from woe_lib.models.libraries.lightgbm import trees as reader
from woe_lib.models.model import Trees
from woe_lib.models.trees.ensemble import Ensemble

_ZERO = float(np.float32(1e-35))  # LightGBM reads anything no larger as zero.
_SOME = 10.0


class LightGBM(Estimator):
    """Predicts with a copy of a LightGBM booster, cut at the best round of early stopping."""

    def __init__(self, obj: Any) -> None:
        super().__init__()
        raw = isinstance(obj, lightgbm.Booster)
        # The text stops at the best round of early stopping, as predictions do.
        text = (obj if raw else obj.booster_).model_to_string()
        self._booster = lightgbm.Booster(model_str=text)
        self._wrapper = None if raw else obj
        self._saved = reader.parse(text)
        self._importance = getattr(obj, "importance_type", "split")
        names = tuple(self._booster.feature_name())
        self.count = len(names)
        self.names = None if names == tuple(f"Column_{j}" for j in range(len(names))) else names

        declared = re.search(r"^\[categorical_feature: ([\d,]+)\]$", text, re.MULTILINE)
        ranges = self._saved.header["feature_infos"].split()
        self.categorical = frozenset(map(int, declared[1].split(",") if declared else ())) | {
            j for j, values in enumerate(ranges) if values != "none" and values[0] != "["
        }
        # LightGBM keeps the levels of every `category` column in order, but not which column.
        self._unplaced = [Levels(levels) for levels in self._booster.pandas_categorical or ()]
        self._seen = [_seen(values) for values in ranges]
        self._places = [
            [j for j, seen in enumerate(self._seen) if _could_be_codes(seen, levels)]
            for levels in self._unplaced
        ]
        self.undecided = frozenset(j for places in self._places for j in places)
        # This is nearly always right, and only says how to read the data that `prepare` gets.
        signs = [
            {j: 2.0 * (j in self.categorical) + _spans(self._seen[j], levels) for j in places}
            for levels, places in zip(self._unplaced, self._places, strict=True)
        ]
        guess = zip(self._unplaced, _placed(signs, min), _placed(signs, max), strict=True)
        self.levels = {j: levels for levels, j, other in guess if j == other}
        self.takes_offset = self._saved.link == "exp"

        objective = self._saved.objective[0]
        self.one_vs_all = objective == "multiclassova"
        if hasattr(obj, "classes_"):
            self.classes = class_labels(obj.classes_)
        elif raw and objective in ("binary", "multiclass", "multiclassova"):
            self.classes = tuple(range(max(2, int(self._saved.header["num_class"]))))
        if self.classes is not None:
            self.scale = "margin" if objective == "custom" else "probability"

    @property
    def unprepared(self) -> bool:
        return bool(self.undecided)

    def prepare(self, data: Any) -> None:
        """Gives the recorded lists of levels, in order, to the columns that fit them best."""
        frame = pd.DataFrame(data)
        columns = {j: frame.iloc[:, j].dropna().drop_duplicates() for j in self.undecided}
        fits = [
            {j: self._fit(levels, j, columns[j]) for j in places}
            for levels, places in zip(self._unplaced, self._places, strict=True)
        ]
        first, last = _placed(fits, min), _placed(fits, max)
        for levels, own, one, other in zip(self._unplaced, fits, first, last, strict=True):
            fault = f"model was fitted on a column with the categories {listed(levels.values)}"
            if own[one] < _SOME:
                raise InputError(
                    f"{fault}, and no column of the training data has them. Give the data it was "
                    "fitted on."
                )
            if one != other and levels.values != [*range(len(levels.values))]:
                raise InputError(
                    f"{fault}. LightGBM does not record which, and it could be any of "
                    f"{listed(map(str, frame.columns[[one, other]]))}. Give it its types in a "
                    "function, and name that under `model.python`."
                )
        # LightGBM splits an ordered category as a number.
        self.levels = {
            j: levels | Levels((), ordered=j not in self.categorical)
            for j, levels in zip(first, self._unplaced, strict=True)
        }
        self.undecided = frozenset()

    def _fit(self, levels: Levels, j: int, distinct: pd.Series) -> float:
        """Returns how well a column's values fit `levels`. Under `_SOME`, none of them does.

        The share of values and levels that match comes first. Then come the range that LightGBM
        saw, the column's type, and whether it is split as a category.
        """
        codes = pd.Series(levels.codes(distinct)).dropna()
        if codes.empty:
            return float(distinct.empty and not self._seen[j]) * _SOME
        shared = len(codes) / (len(levels.values) + len(levels.unseen(distinct)))
        seen, numbers = self._seen[j], is_numeric_dtype(distinct)
        # A column of plain numbers would have left its own range, which codes do not share.
        as_is = numbers and bool(seen) and distinct.min() <= seen[0] and seen[-1] <= distinct.max()
        signs = 4 * (not numbers) + 2 * (not as_is) + (j in self.categorical)
        return _SOME + shared + signs / 4

    def numbers(self, data: Any) -> Floats:
        matrix = super().numbers(data)
        return np.where(np.abs(matrix) <= _ZERO, 0.0, matrix)

    def predict(self, data: Any) -> Floats:
        if sparse.issparse(data):
            return self.on_numbers(sparse.csr_matrix(data, dtype=np.float64))
        return self.on_numbers(super().numbers(data))

    def on_numbers(self, matrix: Floats) -> Floats:
        return both_classes(self._call(matrix, margin=False), self.scale)

    def ensemble(self) -> Ensemble | None:
        classifies = self._saved.link in ("logistic", "softmax")
        return reader.read(self._saved) if classifies == (self.classes is not None) else None

    def trees(self) -> Trees | None:
        if self._saved.linear_leaves:
            return None
        # shap learns the number of classes only from the wrapper.
        several = len(self.classes or ()) > 2
        obstacle = "several classes in a raw booster" if several and not self._wrapper else None
        return Trees(
            self._wrapper if several and self._wrapper else self._booster,
            np.asarray,
            lambda matrix: self._call(matrix, margin=True),
            margin_scale(self._saved.link if self._saved.slope == 1 else None),
            obstacle="native categories" if self.categorical else obstacle,
        )

    def importances(self) -> Floats | None:
        return as_floats(self._booster.feature_importance(self._importance))

    def used(self) -> Bools | None:
        return np.isin(np.arange(self.count or 0), self._saved.split_columns)

    def _call(self, matrix: Floats, *, margin: bool) -> Floats:
        returned = self._booster.predict(matrix, raw_score=margin, num_threads=1)
        return as_outputs(returned, matrix.shape[0])


wrap = LightGBM


def _seen(recorded: str) -> list[float]:
    """Returns, in order, a column's two ends or its categories, as LightGBM met them in fitting."""
    if recorded == "none":
        return []
    values = sorted(map(float, recorded.strip("[]").split(":")))
    return values if recorded[0] == "[" else [value for value in values if value >= 0]


def _could_be_codes(seen: list[float], levels: Levels) -> bool:
    return all(value.is_integer() and 0 <= value < len(levels.values) for value in seen)


def _spans(seen: list[float], levels: Levels) -> bool:
    return bool(seen) and (seen[0], seen[-1]) == (0, len(levels.values) - 1)


def _placed(fits: list[dict[int, float]], prefer: Callable[..., Any]) -> tuple[int, ...]:
    """Returns a column for each list, in rising order, with the best sum of `fits`.

    `prefer` picks among placings that are equally good.
    """
    paths: list[tuple[float, tuple[int, ...]]] = [(0.0, (-1,))]
    for own in [*fits, {sys.maxsize: 0.0}]:
        before, paths = paths, []
        for j, fit in own.items():
            if fitting := [(total, path) for total, path in before if path[-1] < j]:
                best = max(total for total, _ in fitting)
                path = prefer(path for total, path in fitting if total > best - 1e-9)
                paths.append((best + fit, (*path, j)))
    if not paths:
        raise InputError("model lists categories that fit none of its columns. Save it again.")
    return paths[0][1][1:-1]
