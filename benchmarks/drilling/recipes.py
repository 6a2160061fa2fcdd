"""The drill's models. Each recipe is the same for every table."""

import warnings
from typing import Any

import pandas as pd
from scipy.special import logit
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    KBinsDiscretizer,
    OneHotEncoder,
    OrdinalEncoder,
    StandardScaler,
    TargetEncoder,
)
from xgboost import XGBClassifier, XGBRegressor

METHODS = {
    "booster": "tree_shap",
    "linear": "linear_shap",
    "scorecard": "additive_shap",
    "calibrated": "tree_shap",
}
"""Each model, and the method that writes its letters."""
ONLY_ON = dict.fromkeys(("scorecard", "calibrated"), ("taiwan", "telco"))
"""The models that are not drilled on every table."""
# An overfitted linear model or scorecard has no penalty to speak of, and is fitted on this many
# rows.
FEW_ROWS = 100


def fit(kind: str, features: pd.DataFrame, target: pd.Series, *, overfit: bool = False) -> Any:
    """Returns a fitted Pipeline: a regularised model, or else one that is overfitted."""
    numbers = [*features.select_dtypes("number").columns]
    words = [name for name in features if name not in numbers]
    if kind == "scorecard":
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Bins whose width|Feature .* is constant")
            return _scorecard(numbers, words, overfit=overfit).fit(features, target)
    prepare = make_column_transformer(
        (make_pipeline(_median(), StandardScaler()), numbers),
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), words),
    )
    binary = target.nunique() == 2
    if kind == "linear":
        penalty = 1e-4 if overfit else 30
        model = LogisticRegression(C=1 / penalty, max_iter=1000) if binary else Ridge(penalty)
    else:
        steady = {"max_depth": 3, "learning_rate": 0.05, "reg_lambda": 10, "colsample_bynode": 0.3}
        loose = {"max_depth": 10, "learning_rate": 0.5, "reg_lambda": 0, "min_child_weight": 0}
        booster = XGBClassifier if binary else XGBRegressor
        model = booster(
            n_estimators=100, n_jobs=1, random_state=0, **(loose if overfit else steady)
        )
    if kind == "calibrated":
        model = CalibratedClassifierCV(model, cv=3, ensemble=False)
    return make_pipeline(prepare, model).fit(features, target)


def _scorecard(numbers: list[str], words: list[str], *, overfit: bool) -> Any:
    """The log-odds of a bin is its weight of evidence, but for a constant."""
    bins = KBinsDiscretizer(20 if overfit else 8, encode="ordinal")
    return make_pipeline(
        make_column_transformer(
            (make_pipeline(_median(), bins), numbers),
            (OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1), words),
        ),
        TargetEncoder(smooth=1.0 if overfit else 20.0, cv=StratifiedKFold(5)),
        FunctionTransformer(logit),
        LogisticRegression(C=1e4 if overfit else 1 / 30, max_iter=1000),
    )


def _median() -> Any:
    return SimpleImputer(strategy="median", keep_empty_features=True)
