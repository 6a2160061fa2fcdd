"""Wraps XGBoost's scikit-learn estimators and its raw booster."""

import json
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
import xgboost
from pandas.api.types import is_numeric_dtype
from scipy import sparse
from scipy.special import softmax

from woe_lib.arrays import Bools, Floats
from woe_lib.errors import InputError
from woe_lib.models.calls import as_outputs, class_labels, several_targets
from woe_lib.models.estimator import Estimator, both_classes, margin_scale, to_single_precision
from woe_lib.models.levels import Levels
from woe_lib.models.libraries.xgboost import trees as reader
from woe_lib.models.model import Trees
from woe_lib.models.trees.ensemble import Ensemble


class XGBoost(Estimator):
    """Predicts with a copy of an XGBoost booster, using the same rounds as the original does."""

    float32 = True

    def __init__(self, obj: Any) -> None:
        super().__init__()
        wrapper = None if isinstance(obj, xgboost.Booster) else obj
        booster = obj if wrapper is None else obj.get_booster()
        learner = _learner(booster)
        shape, self._objective = learner["learner_model_param"], learner["objective"]["name"]
        if int(shape.get("num_target", 1)) > 1:
            raise several_targets()
        self.names, self.count = tuple(learner["feature_names"]) or None, int(shape["num_feature"])
        self._types = learner["feature_types"] or None
        self.categorical = frozenset(j for j, kind in enumerate(self._types or ()) if kind == "c")
        self._recorded = _recorded_levels(learner)
        for j in self.categorical & self._recorded.keys():
            if (levels := _readable(self._recorded[j])) is not None:
                self.levels[j] = Levels(levels)
        self._missing = np.float32(getattr(wrapper, "missing", np.nan))
        self._sparse: bool | None = None

        # The wrappers predict with the best round of early stopping, and a raw booster with all.
        self._linear = learner["gradient_booster"]["name"] == "gblinear"
        best = booster.attr("best_iteration")
        stops = best is not None and (wrapper is not None or booster.attr("scikit_learn"))
        cut = stops and not self._linear
        self._booster = booster[: int(best) + 1] if cut else booster.copy()
        learner = _learner(self._booster) if cut else learner
        self._read, self._split_columns = reader.read(learner), reader.split_columns(learner)
        self._booster.set_param({"nthread": 1, "device": "cpu"})
        self._booster.set_attr(best_iteration=None)  # shap would stop there.

        self.takes_offset = reader.LINKS.get(self._objective) == "exp"
        family = self._objective.partition(":")[0]
        if hasattr(wrapper, "classes_"):
            self.classes = class_labels(obj.classes_)
        elif wrapper is None and family in ("binary", "multi"):
            self.classes = tuple(range(max(2, int(shape["num_class"]))))
        if self.classes is not None:
            margin = self._objective in ("binary:logitraw", "binary:hinge")
            self.scale = "margin" if margin else "probability"

    def declare(self, missing: float | None, fitted_on_sparse: bool | None) -> None:
        """Sets which values count as missing, from `model.missing` and `model.sparse`."""
        self._missing = self._missing if missing is None else np.float32(missing)
        self._sparse, self.converts = fitted_on_sparse, True

    def zeros_like_gaps(self, matrix: Floats) -> list[int]:
        """Returns the columns of the training `matrix` whose zeros seem to have been missing.

        There are two signs. Every leaf was made for some training rows, so the right reading of
        zeros reaches leaves that the wrong one leaves empty. And splits that met no missing values
        in fitting all send them the same way.
        """
        zeros = (matrix == 0) & ~np.isnan(matrix).any(axis=0)
        if self._sparse is not None or not zeros.any() or self._read is None:
            return []
        nodes = self._read.nodes
        splits = (nodes.left >= 0) & (nodes.category_count == 0) & zeros.any(axis=0)[nodes.column]
        if not splits.any():
            return []
        as_zeros, as_gaps = self._leaves(matrix), self._leaves(np.where(zeros, np.nan, matrix))
        gained, lost = len(as_gaps - as_zeros), len(as_zeros - as_gaps)
        learned = 0.1 < nodes.missing_left[splits].mean() < 0.9
        suspected = gained >= lost if learned else gained > 1 + 10 * lost
        return np.unique(nodes.column[splits]).tolist() if suspected else []

    @property
    def unprepared(self) -> bool:
        return bool(self.categorical - self.levels.keys())

    def prepare(self, data: Any) -> None:
        """Takes unrecorded levels from the training data. Before 3.1, XGBoost kept only codes."""
        if sparse.issparse(data):
            return
        frame = pd.DataFrame(data)
        for j in self.categorical - self.levels.keys():
            column = frame.iloc[:, j]
            if j in self._recorded:
                self.levels[j] = Levels(_matching(self._recorded[j], column))
            elif self.names or not is_numeric_dtype(column):  # An array holds the codes themselves.
                self.levels[j] = Levels.of(column)

    def numbers(self, data: Any) -> Floats:
        if sparse.issparse(data):  # An absent entry is a gap, not a zero.
            entries = data.tocoo()
            data = np.full(data.shape, np.nan)
            data[entries.row, entries.col] = entries.data
        matrix = to_single_precision(super().numbers(data))
        if not np.isnan(self._missing):
            matrix[matrix == self._missing] = np.nan
        if self._sparse:
            matrix[matrix == 0] = np.nan
        return matrix

    def predict(self, data: Any) -> Floats:
        if sparse.issparse(data) and np.isnan(self._missing) and not self._sparse:
            return self.on_numbers(data.tocsr())
        return super().predict(data)

    def on_numbers(self, matrix: Floats) -> Floats:
        if self._objective == "multi:softmax":
            return np.asarray(softmax(self._call(matrix, margin=True), axis=1))
        return both_classes(self._call(matrix, margin=self.scale == "margin"), self.scale)

    def ensemble(self) -> Ensemble | None:
        found = self._read
        classifies = found is not None and found.link in ("logistic", "softmax")
        return found if classifies == (self.classes is not None) else None

    def trees(self) -> Trees | None:
        if self._linear:
            return None
        return Trees(
            self._booster,
            self._matrix,
            lambda matrix: self._call(matrix, margin=True),
            margin_scale(reader.LINKS.get(self._objective)),
            obstacle="native categories" if self.categorical else None,
        )

    def importances(self) -> Floats | None:
        if self._linear:
            return None
        gains = self._booster.get_score(importance_type="gain")
        names = self._booster.feature_names or [f"f{j}" for j in range(self.count or 0)]
        found = np.array([gains.get(name, 0.0) for name in names])
        return np.asarray(found / (found.sum() or 1))

    def used(self) -> Bools | None:
        columns = self._split_columns
        return None if columns is None else np.isin(np.arange(self.count or 0), columns)

    def _leaves(self, matrix: Floats) -> set[int]:
        """Returns a unique number for each leaf that some row reaches."""
        found = self._booster.predict(self._matrix(matrix), pred_leaf=True, validate_features=False)
        leaves = found.reshape(len(matrix), -1).astype(np.int64)
        return set(pd.unique((leaves * leaves.shape[1] + np.arange(leaves.shape[1])).ravel()))

    def _matrix(self, matrix: Floats) -> Any:
        return xgboost.DMatrix(
            matrix, feature_types=self._types, enable_categorical=True, nthread=1
        )

    def _call(self, matrix: Floats, *, margin: bool) -> Floats:
        if self._linear:
            returned = self._booster.predict(
                self._matrix(matrix), output_margin=margin, validate_features=False
            )
        else:
            returned = self._booster.inplace_predict(
                matrix, predict_type="margin" if margin else "value", validate_features=False
            )
        return as_outputs(returned, matrix.shape[0])


wrap = XGBoost


def _learner(booster: Any) -> dict[str, Any]:
    return dict(json.loads(booster.save_raw("json"))["learner"])


def _recorded_levels(learner: dict[str, Any]) -> dict[int, dict[str, Any]]:
    booster = learner["gradient_booster"]
    columns = booster.get("gbtree", booster)["model"].get("cats", {}).get("enc", [])
    return {j: column for j, column in enumerate(columns) if column["values"]}


def _readable(recorded: dict[str, Any]) -> list[Any] | None:
    """Returns a column's levels, or None if any is not ASCII: XGBoost cuts those wrongly."""
    if "offsets" not in recorded:
        return list(recorded["values"])
    text = _bytes(recorded)
    if not text.isascii():
        return None
    return [text[start:end].decode() for start, end in pairwise(recorded["offsets"])]


def _matching(recorded: dict[str, Any], column: pd.Series) -> list[Any]:
    """Returns the training column's levels. Raises InputError unless they fit the cut record."""
    levels = Levels.of(column).values
    written = "".join(map(str, levels)).encode()
    if len(levels) != len(recorded["offsets"]) - 1 or not written.startswith(_bytes(recorded)):
        raise InputError(
            f'model does not record the categories of "{column.name}" in full, as XGBoost cuts '
            "text that is not ASCII, and the training data's differ from what it does record. "
            "Give training data that holds exactly the fitted categories."
        )
    return levels


def _bytes(recorded: dict[str, Any]) -> bytes:
    return bytes(value % 256 for value in recorded["values"])
