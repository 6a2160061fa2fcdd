"""Small generated data, and a fitted model of every kind.

    @pytest.mark.parametrize("name", zoo.NAMES)
    def test_it(name):
        member = zoo.member(name, "binary")
        problem = member.problem()

Each model is fitted the way its users would fit it, on `category` columns and padded text where
that applies, while `Member.training` is the same data as our table reader hands it over.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
from sklearn import ensemble, linear_model, svm, tree
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler

from woe_lib.data.columns.encoding import Encoding
from woe_lib.explainers.base import Problem
from woe_lib.models.adapt import adapt
from woe_lib.models.predictor import Predictor

TASKS = ("binary", "multiclass", "regression")
NUMBERS = ["age (years)", "débit", "visits", "constant"]
CATEGORIES = ["home town", "plan"]
COMPLETE = ["age (years)", "visits", "constant", "plan", "active"]


def features(rows=240, seed=0):
    """Text, gaps, whole numbers, coded categories, a boolean, a constant and odd names."""
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "age (years)": rng.normal(40, 10, rows).round(1),
            "home town": pd.Series(rng.choice(["York", "Bath", "Ely", "St Ives"], rows)).mask(
                rng.random(rows) < 0.1
            ),
            "débit": np.where(rng.random(rows) < 0.15, np.nan, rng.normal(size=rows)),
            "visits": rng.integers(0, 8, rows),
            "constant": 7.0,
            "plan": rng.choice([10, 20, 30], rows),
            "active": rng.random(rows) < 0.5,
        }
    )


def target(frame, task):
    score = (
        (frame["age (years)"] - 40) / 10
        + 1.5 * frame["home town"].isin(["York", "Ely"])
        - 2.0 * frame["home town"].isna()
        + frame["débit"].fillna(1.5)
        + frame["visits"] / 4
        + 1.5 * (frame["plan"] == 20)
        + 0.5 * frame["active"]
    )
    if task == "regression":
        return score.rename("y")
    names = ["No", "Yes"] if task == "binary" else ["low", "mid", "top"]
    return pd.qcut(score, len(names), labels=names).astype(str).rename("y")


@dataclass(frozen=True)
class Member:
    """obj: what a user would hand over. training: its features, under the names it records.

    expected: the library's own (row, output) for rows like `training`.
    trees: whether `tree_shap` applies. no_background: if so, only without a background.
    """

    obj: object
    training: pd.DataFrame
    target: pd.Series
    expected: Callable
    trees: bool = False
    no_background: bool = False

    def model(self):
        model = adapt(self.obj)
        model.prepare(self.training)
        model.predict(self.training.head())
        return model

    def problem(self, seed=0):
        model = self.model()
        encoding = Encoding.fit(self.training, self.training, model.inputs.categorical)
        return Problem(Predictor(model, encoding), encoding.encode(self.training), seed)


def padded(frame):
    """Text as pandas reads it from a file with a space after each comma."""
    return frame.assign(**{"home town": " " + frame["home town"]})


def categories(frame):
    """Fitted levels that are padded, out of order or numbers."""
    towns = pd.CategoricalDtype([" York", " Bath", " St Ives", " Ely"])
    return padded(frame).astype({"home town": towns, "plan": pd.CategoricalDtype([30, 10, 20])})


def filled(frame):
    return padded(frame).fillna({"home town": "missing"})


def one_hot(sparse=False):
    return ColumnTransformer(
        [
            ("words", OneHotEncoder(handle_unknown="ignore"), CATEGORIES),
            (
                "numbers",
                make_pipeline(SimpleImputer(add_indicator=True), StandardScaler()),
                NUMBERS,
            ),
        ],
        remainder="passthrough",
        sparse_threshold=float(sparse),
    )


def outputs_of(estimator, data):
    if hasattr(estimator, "predict_proba"):
        return estimator.predict_proba(data)
    if hasattr(estimator, "decision_function"):
        margins = estimator.decision_function(data)
        return np.column_stack([-margins, margins]) if margins.ndim == 1 else margins
    return estimator.predict(data).reshape(-1, 1)


def fit(estimator, task, view=lambda frame: frame, columns=None, coded=False, **traits):
    """A `Member` from an estimator that is fitted on `view` of the features."""
    frame = features()
    y = target(frame, task)
    if coded and task != "regression":
        y = y.astype("category").cat.codes
    frame = frame[columns or frame.columns]
    estimator.fit(view(frame), y)
    training = frame
    if type(estimator).__module__.startswith("lightgbm") and hasattr(
        estimator, "feature_names_in_"
    ):
        training = frame.set_axis(estimator.feature_name_, axis=1)

    def expected(rows):
        return outputs_of(estimator, view(rows.set_axis(frame.columns, axis=1)))

    return Member(estimator, training, y, expected, **traits)


def pick(module, stem, task, **params):
    kind = "Regressor" if task == "regression" else "Classifier"
    return getattr(module, stem + kind)(random_state=0, **params)


def xgb(task, **params):
    import xgboost

    return pick(xgboost, "XGB", task, **{"n_estimators": 8, "max_depth": 3, "n_jobs": 1, **params})


def lgbm(task, **params):
    import lightgbm

    small = {"n_estimators": 8, "num_leaves": 8, "min_child_samples": 5, "min_data_per_group": 5}
    return pick(lightgbm, "LGBM", task, **{**small, "verbose": -1, "n_jobs": 1, **params})


def cat(task, **params):
    import catboost

    quiet = {"verbose": 0, "allow_writing_files": False, "thread_count": 1}
    return pick(catboost, "CatBoost", task, iterations=15, depth=4, **quiet, **params)


def forest(task, stem="RandomForest"):
    return pick(ensemble, stem, task, n_estimators=6, max_depth=5)


def linear(task):
    return linear_model.Ridge() if task == "regression" else linear_model.LogisticRegression()


def _wrapped(task):
    pipeline = make_pipeline(one_hot(), linear(task))
    if task == "regression":
        return fit(TransformedTargetRegressor(pipeline, transformer=StandardScaler()), task, padded)
    return fit(CalibratedClassifierCV(pipeline, cv=2), task, padded)


def _searched(task):
    codes = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
    prepare = ColumnTransformer([("codes", codes, CATEGORIES)], remainder="passthrough")
    pipeline = make_pipeline(prepare, pick(tree, "DecisionTree", task))
    search = GridSearchCV(pipeline, {f"{pipeline.steps[-1][0]}__max_depth": [4, 5]}, cv=2)
    return fit(search, task, padded, trees=True)


def _function(task):
    inner = fit(make_pipeline(one_hot(), linear(task)), task)

    def predict(frame):
        outputs = inner.expected(frame)
        return outputs[:, 0] if task == "regression" else outputs

    return Member(predict, inner.training, inner.target, inner.expected)


def _raw(name, booster):
    def build(task):
        inner = member(name, task)
        return Member(booster(inner.obj), inner.training, inner.target, inner.expected, True, True)

    return build


_NATIVE = {"trees": True, "no_background": True}
_BUILDERS = {
    "forest": lambda task: fit(forest(task), task, columns=[*NUMBERS, "active"], trees=True),
    "extra_trees_on_array": lambda task: fit(
        forest(task, "ExtraTrees"), task, lambda frame: frame.to_numpy(float), NUMBERS, trees=True
    ),
    "forest_pipeline": lambda task: fit(
        make_pipeline(one_hot(), forest(task)), task, padded, trees=True
    ),
    "searched_tree": _searched,
    "boosting_pipeline": lambda task: fit(
        make_pipeline(one_hot(), pick(ensemble, "GradientBoosting", task, n_estimators=8)),
        task,
        trees=True,
    ),
    "histogram_boosting": lambda task: fit(
        pick(ensemble, "HistGradientBoosting", task, max_iter=8), task, columns=NUMBERS, trees=True
    ),
    "histogram_boosting_categories": lambda task: fit(
        pick(ensemble, "HistGradientBoosting", task, max_iter=8), task, categories, trees=True
    ),
    "linear_pipeline": lambda task: fit(make_pipeline(one_hot(True), linear(task)), task, padded),
    "svm_margins": lambda task: fit(
        make_pipeline(StandardScaler(), svm.SVR() if task == "regression" else svm.SVC()),
        task,
        columns=COMPLETE,
    ),
    "pca_pipeline": lambda task: fit(make_pipeline(one_hot(), PCA(4), forest(task)), task, padded),
    "wrapped_pipeline": _wrapped,
    "function": _function,
    "xgboost": lambda task: fit(
        xgb(task, enable_categorical=True), task, categories, coded=True, **_NATIVE
    ),
    "xgboost_booster": _raw("xgboost", lambda fitted: fitted.get_booster()),
    "xgboost_sparse_pipeline": lambda task: fit(
        make_pipeline(one_hot(True), xgb(task)), task, padded, coded=True, trees=True
    ),
    "lightgbm": lambda task: fit(lgbm(task), task, categories, **_NATIVE),
    "lightgbm_booster": _raw("lightgbm", lambda fitted: fitted.booster_),
    "lightgbm_numbers": lambda task: fit(lgbm(task), task, columns=NUMBERS, trees=True),
    "catboost": lambda task: fit(cat(task, cat_features=CATEGORIES), task, filled, **_NATIVE),
    "catboost_numbers": lambda task: fit(
        cat(task), task, columns=NUMBERS, trees=True, no_background=task == "multiclass"
    ),
}
NAMES = tuple(_BUILDERS)


@cache
def member(name, task="binary"):
    """Fitted once per process, so leave it unchanged."""
    return _BUILDERS[name](task)
