"""Steadier settings reach the estimator that learns, and keep it from learning noise."""

import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier
from sklearn import ensemble, linear_model
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier, XGBRFClassifier

from woe_lib.models.adapt import adapt
from woe_lib.models.refit import learner_of, refit
from woe_lib.models.steadier import steadier_steps

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(200, 5))).add_prefix("x")
Y = (X["x0"] - X["x1"] + RNG.logistic(size=len(X)) > 0).astype(int)
QUIET = {"verbose": 0, "allow_writing_files": False, "thread_count": 1}
LOOSE = {
    "xgboost": XGBClassifier(n_estimators=20, max_depth=10, learning_rate=0.5, n_jobs=1),
    "lightgbm": LGBMClassifier(n_estimators=30, learning_rate=0.5, n_jobs=1, verbose=-1),
    "catboost": CatBoostClassifier(n_estimators=20, max_depth=7, eta=0.9, reg_lambda=0, **QUIET),
    "histogram": ensemble.HistGradientBoostingClassifier(max_iter=30, learning_rate=0.5),
    "classic": ensemble.GradientBoostingClassifier(n_estimators=10, max_depth=8, learning_rate=1),
    "forest": ensemble.RandomForestRegressor(5),
    "logistic": linear_model.LogisticRegression(C=np.inf),
    "ridge": linear_model.Ridge(0),
    "lasso": linear_model.Lasso(1e-3),
}


def steps_of(model):
    return steadier_steps(learner_of(model), len(X))


@pytest.mark.parametrize("kind", LOOSE)
def test_the_last_step_learns_far_less_from_noise(kind):
    noise = Y.sample(frac=1, random_state=0).reset_index(drop=True)
    model = LOOSE[kind].fit(X, noise)
    steps = steps_of(model)
    steadier = refit(model, X, noise, None, False, settings=steps[-1].settings)
    before, after = (adapt(each).predict(X)[:, -1].std() for each in (model, steadier))
    assert len(steps) == 4
    assert after < before / 2


@pytest.mark.parametrize(
    "around",
    [
        lambda own: make_pipeline(StandardScaler(), own),
        lambda own: make_pipeline(StandardScaler(), CalibratedClassifierCV(own, cv=2)),
        lambda own: CalibratedClassifierCV(make_pipeline(StandardScaler(), own), cv=2),
        lambda own: FixedThresholdClassifier(own, threshold=0.3),
    ],
    ids=["pipeline", "calibrator in pipeline", "pipeline in calibrator", "threshold"],
)
def test_a_wrapped_model_is_what_its_owner_would_fit_with_those_settings(around):
    model = around(clone(LOOSE["xgboost"])).fit(X, Y)
    before, settings = model.predict_proba(X), steps_of(model)[1].settings
    own = around(clone(LOOSE["xgboost"]).set_params(**settings)).fit(X, Y)
    ours = refit(model, X, Y, None, False, settings=settings)
    assert settings["max_depth"] == 3
    np.testing.assert_allclose(ours.predict_proba(X), own.predict_proba(X), atol=1e-6)
    np.testing.assert_array_equal(model.predict_proba(X), before)


def test_a_search_and_a_transformed_target_are_looked_into():
    search = GridSearchCV(linear_model.Ridge(), {"alpha": np.array([2.0])}, cv=2)
    scaled = TransformedTargetRegressor(linear_model.Ridge(2), transformer=StandardScaler())
    for model in (search, scaled):
        assert steps_of(model.fit(X, Y))[0].settings == {"alpha": 20}


def test_an_alias_cannot_override_the_new_setting():
    given = {"num_iterations": 7, "lambda_l2": 0.1, "n_jobs": 1, "verbose": -1}
    model = LGBMClassifier(**given).fit(X, Y)
    booster = refit(model, X, Y, None, False, settings=steps_of(model)[2].settings).booster_
    assert booster.num_trees() == 100
    assert "[lambda_l2: 10]" in booster.model_to_string()


def test_no_step_is_deeper_or_less_penalised_than_today():
    model = XGBClassifier(n_estimators=2, max_depth=2, reg_lambda=50, colsample_bynode=0.2)
    for _, settings in steps_of(model.fit(X, Y)):
        assert settings.get("max_depth", 1) == 1
        assert not {"reg_lambda", "colsample_bynode"} & settings.keys()


@pytest.mark.parametrize(
    "model",
    [linear_model.LinearRegression(), linear_model.RidgeCV(), XGBRFClassifier(n_estimators=2)],
    ids=lambda model: type(model).__name__,
)
def test_some_estimators_have_no_steps(model):
    assert steps_of(model.fit(X, Y)) == []
