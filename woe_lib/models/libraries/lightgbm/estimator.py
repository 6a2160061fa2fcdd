"""Wraps LightGBM's scikit-learn estimators and its raw booster."""

import re
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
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
        if len(self._unplaced) == len(self.categorical):
            self.levels = dict(zip(sorted(self.categorical), self._unplaced, strict=True))
        self.numeric = not self.unprepared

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
        return len(self.levels) < len(self._unplaced)

    def prepare(self, data: Any) -> None:
        """Assigns each recorded list of levels, in order, to the best remaining column."""
        frame, start = pd.DataFrame(data), 0
        for done, levels in enumerate(self._unplaced, 1):
            candidates = range(start, frame.shape[1] - len(self._unplaced) + done)
            fits = {j: _fit(levels, frame.iloc[:, j]) for j in candidates}
            best = max(candidates, key=lambda j: (fits[j], j in self.categorical))
            if not fits[best]:
                raise InputError(
                    f"model was fitted on a column with the categories {listed(levels.values)}, "
                    "and no column of the training data has them. Give the data it was fitted on."
                )
            self.levels[best], start = levels, best + 1
        self.numeric = True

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


def _fit(levels: Levels, column: pd.Series) -> float:
    """Returns the Jaccard index of `levels` and the column's values."""
    unseen = len(levels.unseen(column))
    return float(column.nunique() - unseen) / (len(levels.values) + unseen or 1)
