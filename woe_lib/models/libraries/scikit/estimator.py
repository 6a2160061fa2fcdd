"""Wraps scikit-learn's estimators, and any object with the same methods."""

import copy
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import ClusterMixin
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    IsolationForest,
)

from woe_lib.arrays import Bools, Floats
from woe_lib.errors import InputError
from woe_lib.models.calls import as_outputs, class_labels, several_targets
from woe_lib.models.estimator import (
    Estimator,
    as_floats,
    both_classes,
    margin_scale,
    to_single_precision,
)
from woe_lib.models.levels import Levels
from woe_lib.models.libraries.scikit import trees as scikit
from woe_lib.models.libraries.scikit.linear import behaves_as, guesses
from woe_lib.models.model import Linear, Trees
from woe_lib.models.subclasses import known_base
from woe_lib.models.trees.ensemble import Ensemble


def wrap(obj: Any) -> Estimator:
    """Returns the most specific `Estimator` for a fitted object."""
    if type(obj) in (HistGradientBoostingClassifier, HistGradientBoostingRegressor):
        return HistBoosting(obj)
    if type(obj) is IsolationForest:
        return Isolation(obj)
    if (base := known_base(obj, scikit.EXACT_TREES)) is None:
        return Scikit(obj)
    if base is not type(obj):  # Such as a balanced forest, which differs only in how it is fitted.
        obj = copy.copy(obj)
        obj.__class__ = base
    return TreeEstimator(obj)


class Scikit(Estimator):
    """Calls the first of `predict_proba`, `decision_function` and `predict` that an object has."""

    def __init__(self, obj: Any) -> None:
        super().__init__()
        if getattr(obj, "decision_function_shape", None) == "ovo":
            obj = copy.copy(obj)
            obj.decision_function_shape = "ovr"  # A margin per class, not per pair of classes.
        self._obj = obj
        names = getattr(obj, "feature_names_in_", None)
        self.names = None if names is None else tuple(map(str, names))
        self.count = getattr(obj, "n_features_in_", None)
        self._linear = type(obj).__module__.startswith(("sklearn.linear_model.", "sklearn.svm."))
        self.numeric = self._linear or type(obj).__module__.startswith(
            ("sklearn.neural_network.", "sklearn.neighbors.", "sklearn.naive_bayes")
        )
        self.finite = self.numeric
        self.by_type = str(getattr(obj, "categorical_features", None)) == "from_dtype"
        self._method = "predict"
        if (classes := getattr(obj, "classes_", None)) is not None and len(classes):
            if np.ndim(classes[0]):
                raise several_targets()
            self.classes = class_labels(classes)
        if hasattr(obj, "predict_proba"):
            self._method, self.scale = "predict_proba", "probability"
        elif self.classes is not None:
            if not hasattr(obj, "decision_function"):
                raise InputError(
                    f"model is a {type(obj).__name__} that gives labels but no scores. Give it a "
                    "`predict_proba` or `decision_function` method, as with soft voting."
                )
            self._method, self.scale = "decision_function", "margin"
        elif hasattr(obj, "decision_function"):  # An outlier detector's `predict` is a label.
            self._method, self.remark = "decision_function", " (its decision_function)"
        elif isinstance(obj, ClusterMixin):
            raise InputError(
                f"model is a {type(obj).__name__}, which gives the number of a cluster but no "
                "score. Wrap it in a function that returns one, such as a distance."
            )

    def predict(self, data: Any) -> Floats:
        outputs = as_outputs(self._call(data), np.shape(data)[0])
        if self.classes is None or len(self.classes) > 1:
            outputs = both_classes(outputs, self.scale)
        if self.classes is None and self.scale == "probability":
            self.classes = tuple(range(outputs.shape[1]))
        if outputs.shape[1] != (len(self.classes) if self.classes else 1):
            raise several_targets()
        return outputs

    def on_numbers(self, matrix: Floats) -> Floats:
        return self.predict(self._named(matrix))

    def linear(self) -> Linear | None:
        return next((each for each in self.linear_guesses() if behaves_as(each, self)), None)

    def linear_guesses(self) -> list[Linear]:
        return guesses(self._obj, self)

    def importances(self) -> Floats | None:
        found = getattr(self._obj, "feature_importances_", None)
        return None if found is None else as_floats(found)

    def used(self) -> Bools | None:
        weights = getattr(self._obj, "coef_", None) if self._linear else None
        if weights is None:
            return None
        return np.asarray(np.atleast_2d(self.numbers(weights)).any(axis=0))

    def _call(self, data: Any) -> Any:
        return getattr(self._obj, self._method)(data)

    def _named(self, matrix: Floats) -> Any:
        return pd.DataFrame(matrix, columns=self.names, copy=False) if self.names else matrix


class TreeEstimator(Scikit):
    """Wraps a tree, a forest or classic gradient boosting, which compare in single precision."""

    def __init__(self, obj: Any) -> None:
        # Checking names costs more than a small tree's prediction, and the order is already right.
        unnamed = copy.copy(obj)
        vars(unnamed).pop("feature_names_in_", None)
        super().__init__(obj)
        if getattr(obj, "n_outputs_", 1) > 1:
            raise several_targets()
        self._obj = unnamed
        self._obj.verbose = 0
        self.numeric = self.finite = True
        self._gap_codes: dict[int, int] = {}
        if getattr(obj, "is_categorical_", None) is not None:  # We encode its categories.
            fitted = obj._preprocessor.named_transformers_["categorical"].categories_
            for j, own in zip(np.flatnonzero(obj.is_categorical_).tolist(), fitted, strict=True):
                self.levels[j] = Levels(own)
                if None in list(own):  # To its encoder, None is a category and NaN a gap.
                    self._gap_codes[j] = list(own).index(None)
            self.categorical, self._obj.is_categorical_ = frozenset(self.levels), None

    def numbers(self, data: Any) -> Floats:
        matrix = to_single_precision(super().numbers(data))
        for j, code in self._gap_codes.items():
            matrix[pd.DataFrame(data).iloc[:, j].isna(), j] = code
        return matrix

    def predict(self, data: Any) -> Floats:
        if self.levels:
            return self.on_numbers(self.numbers(data))
        return super().predict(as_floats(data) if isinstance(data, pd.DataFrame) else data)

    def on_numbers(self, matrix: Floats) -> Floats:
        return super().predict(matrix)

    def ensemble(self) -> Ensemble | None:
        return scikit.read(self._obj)

    def trees(self) -> Trees | None:
        if self.levels or not scikit.known_layout(self._obj):
            return None  # Readers of its trees take every split for a threshold.
        if self.classes is None or type(self._obj) not in scikit.BOOSTING:
            return Trees(self._obj, np.asarray, self.on_numbers, self.scale)

        def margins(matrix: Floats) -> Floats:
            return as_outputs(self._obj.decision_function(matrix), len(matrix))

        scale = "log_odds" if self._obj.loss == "log_loss" else "margin"
        return Trees(self._obj if len(self.classes) == 2 else None, np.asarray, margins, scale)

    def used(self) -> Bools | None:
        if type(self._obj) in scikit.BOOSTING and scikit.boosting_start(self._obj) is None:
            return None
        split = np.concatenate([tree.feature for tree in scikit.fitted_trees(self._obj)])
        return np.isin(np.arange(self._obj.n_features_in_), split)

    def _call(self, data: Any) -> Any:
        """Averages a forest's trees as it does, without the job that it sets up for each tree.

        For a few rows those jobs take five times as long as the trees.
        """
        if self.levels or type(self._obj) not in scikit.FORESTS:
            return super()._call(data)
        checked, trees = self._obj._validate_X_predict(data), self._obj.estimators_
        answers = (getattr(tree, self._method)(checked, check_input=False) for tree in trees)
        return sum(answers) / len(trees)


class Isolation(Scikit):
    """Wraps an isolation forest. Its trees sum to the mean path length, which raises its score."""

    def __init__(self, obj: Any) -> None:
        super().__init__(obj)
        self.numeric = True

    def numbers(self, data: Any) -> Floats:
        return to_single_precision(super().numbers(data))

    def trees(self) -> Trees | None:
        rows = self._obj.max_samples_
        usual = 2 * (np.log(rows - 1) + np.euler_gamma - (rows - 1) / rows) if rows > 2 else 1

        def path_lengths(matrix: Floats) -> Floats:
            scores = self._obj.score_samples(self._named(matrix))
            return as_outputs(-usual * np.log2(-scores), len(matrix))

        return Trees(self._obj, np.asarray, path_lengths, "margin")


class HistBoosting(Scikit):
    """Wraps histogram gradient boosting, and replaces its preprocessing with a quicker one.

    That preprocessing encodes the categorical columns and moves them to the front.
    """

    def __init__(self, obj: Any) -> None:
        super().__init__(obj)
        self.numeric = True
        self._order = np.arange(obj.n_features_in_)
        if obj.is_categorical_ is not None:
            self._order = np.argsort(~obj.is_categorical_, kind="stable")
            fitted = obj._preprocessor.named_transformers_["encoder"].categories_
            self.levels = {int(j): Levels(own) for j, own in zip(self._order, fitted, strict=False)}
            self.categorical = frozenset(self.levels)
        self._obj = copy.copy(obj)
        self._obj._preprocessor = None
        vars(self._obj).pop("feature_names_in_", None)

    def predict(self, data: Any) -> Floats:
        return self.on_numbers(self.numbers(data))

    def on_numbers(self, matrix: Floats) -> Floats:
        return super().predict(matrix[:, self._order] if self.levels else matrix)

    def ensemble(self) -> Ensemble | None:
        return scikit.read_histogram(self._obj, self._order)

    def trees(self) -> Trees | None:
        if self.levels or not scikit.known_layout(self._obj):
            return None  # Readers of its trees take category splits for thresholds.
        scale = margin_scale(scikit.histogram_link(self._obj))
        return Trees(self._obj, np.asarray, self._obj._raw_predict, scale)

    def used(self) -> Bools | None:
        nodes = np.concatenate([tree.nodes for trees in self._obj._predictors for tree in trees])
        split = self._order[nodes["feature_idx"][nodes["is_leaf"] == 0]]
        return np.isin(np.arange(len(self._order)), split)
