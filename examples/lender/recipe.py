"""The lender's own training code."""

import warnings

import pandas as pd
from lightgbm import LGBMClassifier, early_stopping
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import train_test_split
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer


def ratios(raw: pd.DataFrame) -> pd.DataFrame:
    """Returns the features that the booster takes."""
    return raw[["late_payments", "inquiries", "months_employed", "months_on_file"]].assign(
        debt_to_income=raw["debt"] / raw["income"],
        utilisation=raw["balance"] / raw["credit_limit"],
        savings_to_loan=raw["savings"] / raw["loan"],
    )


def train(
    training: pd.DataFrame, target: pd.Series, seed: int, sample_weight: pd.Series
) -> Pipeline:
    """Fits on 70% of the rows. The others stop the boosting, and then calibrate it."""
    front = FunctionTransformer(ratios).fit(training)
    x, held, y, held_y, weight, held_weight = train_test_split(
        front.transform(training), target, sample_weight, test_size=0.3, random_state=seed
    )
    booster = LGBMClassifier(
        n_estimators=500,
        num_leaves=6,
        monotone_constraints=[1, 1, -1, -1, 1, 1, -1],
        random_state=seed,
        n_jobs=1,
        verbose=-1,
    )
    booster.fit(
        x,
        y,
        sample_weight=weight,
        eval_X=held,
        eval_y=held_y,
        eval_sample_weight=[held_weight],
        callbacks=[early_stopping(10, verbose=False)],
    )
    calibrated = CalibratedClassifierCV(FrozenEstimator(booster))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Since FrozenEstimator")  # It has had its weights.
        calibrated.fit(held, held_y, sample_weight=held_weight)
    return Pipeline([("ratios", front), ("booster", calibrated)])
