"""The drill's models. Each recipe is the same for every table."""

from typing import Any

import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from xgboost import XGBClassifier, XGBRegressor

SOUND = ("booster", "linear")
# An overfitted linear model has no penalty to speak of, and is fitted on this many rows.
FEW_ROWS = 100


def fit(kind: str, features: pd.DataFrame, target: pd.Series, *, overfit: bool = False) -> Any:
    """Returns a fitted Pipeline: a regularised model, or else one that is overfitted."""
    numbers = [*features.select_dtypes("number").columns]
    words = [name for name in features if name not in numbers]
    prepare = make_column_transformer(
        (
            make_pipeline(
                SimpleImputer(strategy="median", keep_empty_features=True), StandardScaler()
            ),
            numbers,
        ),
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
    return make_pipeline(prepare, model).fit(features, target)
