"""Wraps CatBoost's classifier, its regressor and the untyped model that a file loads as."""

import json
from collections.abc import Callable
from functools import cache, cached_property
from typing import Any

import catboost
import numpy as np
import pandas as pd
from scipy import sparse

from woe_lib.arrays import Bools, Floats
from woe_lib.models.calls import as_outputs, class_labels, several_targets
from woe_lib.models.estimator import Estimator, as_floats, both_classes, to_single_precision
from woe_lib.models.libraries.catboost import trees as reader
from woe_lib.models.model import Trees
from woe_lib.models.trees.ensemble import Ensemble, Link
from woe_lib.models.wrappers import not_fitted

_PROBE_ROWS = 100
_NO_SUCH_LEVEL = "\x01"
# CatBoost refuses a gap in a category, so it was fitted on some word in the gaps' place.
_GAP_FILLS = ("nan", "missing", "Missing", "unknown", "Unknown", "None", "NA", "")
_CLASS_LINKS: dict[str, Link] = {
    "Logloss": "logistic",
    "CrossEntropy": "logistic",
    "Focal": "logistic",
    "MultiClass": "softmax",
}


def _plain(value: Any) -> str:
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


# How a value that reaches us from a file may have been written in fitting.
_SPELLINGS = ("{}", " {}", "{}.0")


class CatBoost(Estimator):
    """Wraps a CatBoost model, which keeps only hashes of its categories.

    Our codes number the category strings in the order in which they are met. The first codes of a
    column are reserved for the categories that one-hot splits test.
    """

    def __init__(self, obj: Any) -> None:
        super().__init__()
        if not obj.is_fitted():
            raise not_fitted(obj)
        self._obj = obj
        names = tuple(obj.feature_names_)
        self.count = len(names)
        self.names = None if names == tuple(map(str, range(len(names)))) else names
        self._cats, self._texts = obj.get_cat_feature_indices(), obj.get_text_feature_indices()
        self.categorical = frozenset(self._cats + self._texts)
        self._codes: dict[int, dict[str, int]] = {j: {} for j in self.categorical}
        self._one_hot = (reader.one_hot_levels(self._saved) or {}) if self._splits_words else {}
        self._words = {
            j: [f"{_NO_SUCH_LEVEL}{level}" for level in self._one_hot.get(j, ())]
            for j in self.categorical
        }
        self._spelling = dict.fromkeys(self.categorical, _SPELLINGS[0])
        self._gap = dict.fromkeys(self.categorical, _GAP_FILLS[0])

        params = json.loads(dict(obj.get_metadata()).get("params", "{}"))
        loss = params.get("loss_function", {}).get("type", "RMSE")
        if loss.startswith("Multi") and not loss.startswith("MultiClass"):
            raise several_targets()
        self._kind, self._margin_scale = "RawFormulaVal", "value"
        self._link: Link | None = "identity"
        self._margin_per_class = loss.startswith("MultiClass")
        if len(obj.classes_) or loss == "CrossEntropy":
            self.classes = class_labels(obj.classes_) or (0, 1)
            self.scale, self._kind, self._margin_scale = "probability", "Probability", "log_odds"
            self._link, self.one_vs_all = _CLASS_LINKS.get(loss), loss == "MultiClassOneVsAll"
        elif loss in ("Poisson", "Tweedie"):
            self._kind, self._margin_scale, self._link = "Exponent", "log_value", "exp"
            self.takes_offset = True

    @property
    def unprepared(self) -> bool:
        return bool(self._cats)

    def prepare(self, data: Any) -> None:
        """Finds how each column's categories and missing values were written in fitting.

        All unseen words lead to the same leaves, so a word that leads elsewhere is a fitted one.
        """
        frame = pd.DataFrame(data)
        probe = frame.iloc[:: max(1, len(frame) // _PROBE_ROWS)]
        matrix = self.numbers(probe)
        for j in self._cats:
            column, known = frame.iloc[:, j], self._knows(matrix, j)
            words = [_plain(value) for value in probe.iloc[:, j].tolist()]
            fitting = (own for own in _SPELLINGS if known([own.format(word) for word in words]))
            self._spelling[j] = next(fitting, _SPELLINGS[0])
            present = set(column.dropna().unique())
            if column.hasnans:
                fills = (fill for fill in _GAP_FILLS if fill not in present and known([fill]))
                self._gap[j] = next(fills, _GAP_FILLS[0])
        self.converts = any(self._spelling[j] != _SPELLINGS[0] for j in self._cats)

    def numbers(self, data: Any) -> Floats:
        if not self.categorical:
            return to_single_precision(super().numbers(data))
        frame = pd.DataFrame(data.toarray() if sparse.issparse(data) else data)
        matrix = np.empty(frame.shape)
        for j, (_, column) in enumerate(frame.items()):
            if j in self.categorical:
                positions, distinct = pd.factorize(column)
                words = [self._spelling[j].format(_plain(value)) for value in distinct.tolist()]
                matrix[:, j] = self._coded(j, [*words, self._gap[j]])[positions]
            else:
                matrix[:, j] = to_single_precision(as_floats(column))
        return matrix

    def spelled(self, matrix: Floats) -> pd.DataFrame:
        """Returns a matrix from `numbers` as a frame with the fitted categories and names."""
        columns: dict[Any, Any] = dict(enumerate(matrix.T))
        for j, known in self._words.items():
            words = pd.Categorical.from_codes(matrix[:, j].astype(np.intp), known)
            columns[j] = words if j in self._cats else np.asarray(words)
        return pd.DataFrame(columns).set_axis(self._obj.feature_names_, axis=1)

    def on_numbers(self, matrix: Floats) -> Floats:
        return both_classes(self._call(matrix, self._kind), self.scale)

    def ensemble(self) -> Ensemble | None:
        return self._ensemble

    def trees(self) -> Trees | None:
        obstacle = "a margin for each class" if self._margin_per_class else None
        obstacle = "native categories" if self.categorical else obstacle
        # shap parses the trees of the typed classes only, and reads out of bounds where there are
        # several margins. For the untyped class it leaves the work to CatBoost.
        typed = catboost.CatBoostClassifier if self.classes else catboost.CatBoostRegressor
        retyped = self._obj.copy()
        retyped.__class__ = catboost.CatBoost if obstacle else typed
        return Trees(
            retyped,
            self._pool,
            lambda matrix: self._call(matrix, "RawFormulaVal"),
            self._margin_scale,
            obstacle,
        )

    def importances(self) -> Floats | None:
        try:
            return as_floats(self._obj.get_feature_importance(thread_count=1))
        except catboost.CatBoostError:  # Ranking losses need the training data for them.
            return None

    def used(self) -> Bools | None:
        importances = self.importances()
        return None if importances is None else importances != 0

    @property
    def _splits_words(self) -> bool:
        return bool(self._cats) and not self._texts

    @cached_property
    def _saved(self) -> dict[str, Any]:
        saved = reader.saved_form(self._obj)
        saved.pop("ctr_data", None)
        return saved

    @cached_property
    def _ensemble(self) -> Ensemble | None:
        if self._link is None or self._texts or self._obj.get_embedding_feature_indices():
            return None
        return reader.read(self._saved, self._link)

    def _coded(self, j: int, words: list[str]) -> Floats:
        codes, known, kept = self._codes[j], self._words[j], self._one_hot.get(j, [])
        new = [word for word in dict.fromkeys(words) if word not in codes]
        hashes = _hashes(new) if new and kept else {}
        for word in new:
            if hashes and hashes[word] in kept:
                codes[word] = kept.index(hashes[word])
                known[codes[word]] = word
            else:
                codes[word] = len(known)
                known.append(word)
        return np.array([codes[word] for word in words], dtype=np.float64)

    def _knows(self, matrix: Floats, j: int) -> Callable[[list[str]], bool]:
        def margins(words: list[str]) -> Floats:
            changed = matrix.copy()
            changed[:, j] = self._coded(j, words)
            return self._call(changed, "RawFormulaVal")

        unseen = margins([_NO_SUCH_LEVEL])
        return lambda words: not np.array_equal(margins(words), unseen)

    def _pool(self, matrix: Floats) -> Any:
        if not self.categorical:
            return catboost.Pool(matrix.astype(np.float32), thread_count=1)
        frame = self.spelled(matrix)
        return catboost.Pool(
            frame, cat_features=self._cats, text_features=self._texts or None, thread_count=1
        )

    def _call(self, matrix: Floats, kind: str) -> Floats:
        returned = catboost.CatBoost.predict(
            self._obj, self._pool(matrix), prediction_type=kind, thread_count=1
        )
        outputs = as_outputs(returned, len(matrix))
        if self.classes is None and outputs.shape[1] > 1:
            raise several_targets()
        return outputs


wrap = CatBoost


def _hashes(words: list[str]) -> dict[str, int]:
    """CatBoost shows the hashes of words only when it saves a model along with data."""
    pool = catboost.Pool([[word] for word in words], cat_features=[0], thread_count=1)
    return reader.hashes(_smallest_model(), pool)


@cache
def _smallest_model() -> Any:
    quiet = {"verbose": 0, "allow_writing_files": False, "thread_count": 1}
    model = catboost.CatBoostRegressor(iterations=1, depth=1, cat_features=[0], **quiet)
    return model.fit([["a"], ["b"]], [0, 1])
