"""Trains a plain scikit-learn model, for users who bring only data."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype, is_numeric_dtype
from sklearn import ensemble, linear_model, metrics, neural_network, svm, tree
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler

from woe_lib import limits
from woe_lib.arrays import Floats
from woe_lib.errors import InputError, suggest
from woe_lib.models.calls import quoted
from woe_lib.models.environment.worker.recipe import weight_argument
from woe_lib.models.levels import Levels
from woe_lib.models.model import Model
from woe_lib.spec.model import Kind

# The classifier and the regressor of each kind.
_ESTIMATORS: dict[Kind, tuple[Any, Any]] = {
    "random_forest": (ensemble.RandomForestClassifier, ensemble.RandomForestRegressor),
    "decision_tree": (tree.DecisionTreeClassifier, tree.DecisionTreeRegressor),
    "gradient_boosting": (ensemble.GradientBoostingClassifier, ensemble.GradientBoostingRegressor),
    "linear": (linear_model.LogisticRegression, linear_model.LinearRegression),
    "mlp": (neural_network.MLPClassifier, neural_network.MLPRegressor),
    "svm": (svm.SVC, svm.SVR),
}
_TREE_KINDS = ("random_forest", "decision_tree", "gradient_boosting")
_MOST_NUMBERED_CLASSES = 20
_MOST_ONE_HOT_COLUMNS = 50


def train(
    kind: Kind,
    params: Mapping[str, Any],
    training: pd.DataFrame,
    target: pd.Series,
    categorical: list[str],
    seed: int,
    weights: pd.Series | None = None,
) -> Any:
    """Returns a fitted estimator, with per-column preprocessing if the data or the kind needs it.

    Rows with no label are left out.
    """
    labelled = target.notna().to_numpy()
    training, target = training[labelled], target[labelled]
    classify = _is_classification(_checked(target))
    estimator = _estimator(_ESTIMATORS[kind][0 if classify else 1], params, seed)
    if not classify and kind in ("mlp", "svm"):  # Their defaults assume a target of unit scale.
        estimator = TransformedTargetRegressor(estimator, transformer=StandardScaler())
    prepare = _for_trees(training) if kind in _TREE_KINDS else _scaled(training, categorical)
    if prepare is not None:
        estimator = Pipeline([("prepare", prepare), ("model", estimator)])
    weighted = {} if weights is None else {weight_argument(estimator): weights[labelled].to_numpy()}
    try:
        with warnings.catch_warnings():
            # The held-out score says how good the fit is.
            warnings.simplefilter("ignore", ConvergenceWarning)
            return estimator.fit(training, np.array(target.tolist()), **weighted)
    except (ValueError, TypeError) as error:
        advice = "Check model.params" if params else "Check the features and data.target"
        raise InputError(
            f"model.train: {kind} failed to fit ({quoted(error)}). {advice}."
        ) from error


def held_out_score(model: Model, frame: pd.DataFrame, target: pd.Series) -> tuple[str, float]:
    """Returns `score_of` the model's predictions for the frame."""
    outputs = model.predict(frame)
    return score_of(model.classes, outputs, target)


def score_of(
    classes: tuple[object, ...] | None,
    outputs: Floats,
    target: pd.Series,
    weights: Floats | None = None,
) -> tuple[str, float]:
    """Returns a metric's name and its value, which is NaN where it is undefined.

    The metric is ROC AUC for two classes that both occur, else accuracy, and R2 for regression.
    """
    known = (target.notna() & ~target.isin([np.inf, -np.inf])).to_numpy()
    outputs, target = outputs[known], target[known]
    own = None if weights is None else weights[known]
    if classes is None:
        if len(target) < 2:
            return "R2", np.nan
        return "R2", float(metrics.r2_score(target, outputs[:, 0], sample_weight=own))
    truth = np.nan_to_num(Levels(classes).codes(target), nan=-1).astype(np.int64)
    if len(classes) == 2 and set(truth) == {0, 1}:
        return "ROC AUC", float(metrics.roc_auc_score(truth, outputs[:, 1], sample_weight=own))
    right = outputs.argmax(axis=1) == truth
    return "accuracy", float(np.average(right, weights=own)) if len(truth) else np.nan


def _checked(target: pd.Series) -> pd.Series:
    subject = f'data.target "{target.name}"'
    distinct = target.nunique()
    if distinct < 2:
        raise InputError(f"{subject} has one value only. Name a column that varies.")
    if distinct > limits.CLASSES and not is_numeric_dtype(target):
        raise InputError(
            f"{subject} has {distinct:,} classes, and the limit is {limits.CLASSES:,}. "
            "Name a column of labels or of numbers."
        )
    return target


def _is_classification(target: pd.Series) -> bool:
    """Returns whether the target is text, booleans, or a few whole numbers that repeat."""
    if not is_numeric_dtype(target) or is_bool_dtype(target):
        return True
    few = target.nunique() <= max(2, min(_MOST_NUMBERED_CLASSES, len(target) // 2))
    return bool(few and (target % 1 == 0).all())


def _estimator(kind: Any, params: Mapping[str, Any], seed: int) -> Any:
    estimator = kind()
    known = estimator.get_params()
    for key in params:
        if key not in known:
            raise InputError(
                f'model.params has "{key}", which {kind.__name__} does not take. '
                + suggest(key, known)
            )
    seeded = {"random_state": seed} if "random_state" in known else {}
    return estimator.set_params(**{**seeded, **params})


def _for_trees(training: pd.DataFrame) -> Any:
    text = [name for name, values in training.items() if not is_numeric_dtype(values)]
    if not text and not training.isna().any(axis=None):
        return None
    codes = OrdinalEncoder(
        handle_unknown="use_encoded_value", unknown_value=-1, encoded_missing_value=-1
    )
    return _by_column(training, text, codes, _median())


def _scaled(training: pd.DataFrame, categorical: list[str]) -> Any:
    coded = [
        name
        for name, values in training.items()
        if name in categorical or not is_numeric_dtype(values)
    ]
    one_hot = OneHotEncoder(
        handle_unknown="ignore", max_categories=_MOST_ONE_HOT_COLUMNS, sparse_output=False
    )
    return _by_column(training, coded, one_hot, make_pipeline(_median(), StandardScaler()))


def _median() -> Any:
    return SimpleImputer(strategy="median", keep_empty_features=True)


def _by_column(training: pd.DataFrame, coded: list[Any], encoder: Any, numeric: Any) -> Any:
    numbers = [name for name in training.columns if name not in coded]
    return ColumnTransformer([("numbers", numeric, numbers), ("categories", encoder, coded)])
