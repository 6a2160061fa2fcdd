"""linear_shap against shap's LinearExplainer on the estimator itself."""

import numpy as np
import pandas as pd
import pytest
import shap
from sklearn import linear_model as lm
from sklearn.compose import make_column_transformer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import woe_lib
from support import zoo
from support.tables import load
from woe_lib.explainers.registry import exact_methods
from woe_lib.models.adapt import adapt


def library(estimator, background, rows):
    masker = shap.maskers.Independent(background, max_samples=len(background))
    return shap.LinearExplainer(estimator, masker).shap_values(rows)


@pytest.mark.parametrize("engine", ["auto", "stock"])
@pytest.mark.parametrize("task", zoo.TASKS)
def test_a_pipeline_s_values_are_shap_s_summed_back_to_the_features(task, engine):
    member = zoo.member("linear_pipeline", task)
    training, (prepare, estimator) = member.training, member.obj
    runs = woe_lib.explain(member.obj, training, training[:6], "linear_shap", 2, engine=engine)

    columns = prepare.transform(zoo.padded(training)).toarray()
    expected = library(estimator, columns, columns[:6])
    if task == "binary":
        expected = np.stack([-expected, expected], axis=-1)
    if task != "regression":
        expected = expected[np.arange(6), :, estimator.predict_proba(columns[:6]).argmax(axis=1)]
    owned = [[name in made for name in training] for made in prepare.get_feature_names_out()]
    np.testing.assert_allclose(runs.values[:, 1], expected @ np.array(owned), atol=1e-12)
    assert runs.scale == ("value" if task == "regression" else "log_odds")
    assert runs.engine == ("stock" if engine == "stock" else "linear_weights")
    assert runs.deterministic.all()


def test_each_run_uses_its_own_resampled_background():
    x = np.random.default_rng(0).normal(size=(300, 4))
    model = LogisticRegression().fit(x, x[:, 0] > x[:, 1])
    options = {"output": True, "background": 150, "resample_background": True}
    runs = woe_lib.explain(model, x, x[:3], "linear_shap", 3, **options)
    for run, chosen in enumerate(runs.background_rows):
        np.testing.assert_allclose(
            runs.values[:, run], library(model, x[chosen], x[:3]), atol=1e-12
        )
    np.testing.assert_allclose(runs.predictions, model.decision_function(x[:3]))
    assert not runs.deterministic.any()


@pytest.mark.parametrize(
    ("name", "methods"),
    [
        ("linear_pipeline", ["linear_shap", "exact_lime"]),
        ("forest_pipeline", ["tree_shap", "exact_lime"]),
        ("pca_pipeline", []),
        ("function", ["additive_shap"]),
    ],
)
def test_the_exact_methods_listed_are_those_that_accept_the_model(name, methods):
    member = zoo.member(name)
    assert exact_methods(member.model(), member.training) == methods
    ways_out = {"linear_shap": "`method: kernel_shap`", "exact_lime": "lime` with more `samples`"}
    for method in ways_out.keys() - methods:
        with pytest.raises(woe_lib.InputError, match=ways_out[method]):
            woe_lib.explain(member.obj, member.training, member.training[:1], method, 1)


X = np.random.default_rng(0).normal(size=(120, 3)) * [1, 3, 0.2] + [0, 9, 0]
SCORE = X @ [0.5, 0.1, -2] - 1
NOISY = SCORE + np.random.default_rng(1).logistic(0, 0.5, 120)


class Capped(lm.Ridge):
    def predict(self, rows):
        return super().predict(rows).clip(0, None)


@pytest.mark.filterwarnings(
    "error::RuntimeWarning", "ignore::sklearn.exceptions.ConvergenceWarning"
)
@pytest.mark.parametrize(
    ("estimator", "target", "scale"),
    [
        (lm.RidgeCV(), NOISY, "value"),
        (lm.LassoCV(cv=2), NOISY, "value"),
        (lm.HuberRegressor(), NOISY, "value"),
        (lm.TweedieRegressor(power=0), NOISY, "value"),
        (lm.PoissonRegressor(alpha=0), np.exp(NOISY), "log_value"),
        (lm.SGDClassifier(random_state=0), NOISY > 0, "margin"),
        (lm.SGDClassifier("log_loss", alpha=0.1, random_state=0), NOISY > 0, "log_odds"),
        (lm.RidgeClassifier(), np.digitize(NOISY, [-0.5, 0.5]), "margin"),
        (LinearDiscriminantAnalysis(), np.digitize(NOISY, [-0.5, 0.5]), "log_odds"),
    ],
)
def test_whatever_predicts_as_a_weighted_sum_is_linear(estimator, target, scale):
    model, options = estimator.fit(X, target), {"output": 1} if target.dtype != float else {}
    runs = woe_lib.explain(model, X, X[:4], "linear_shap", 1, **options)
    weights = model.coef_[1] if len(np.atleast_2d(model.coef_)) > 1 else np.ravel(model.coef_)
    np.testing.assert_allclose(runs.values[:, 0], weights * (X[:4] - X.mean(axis=0)), atol=1e-12)
    assert runs.scale == scale
    sampled = woe_lib.explain(model, X, X[:1], "kernel_shap", 1, background=5, **options)
    assert sampled.engine == "linear_coalitions"
    assert np.isfinite(woe_lib.explain(model, X, X[:1], "exact_lime", 1, **options).values).all()


@pytest.mark.parametrize(
    ("estimator", "target"),
    [(Capped(), NOISY), (lm.SGDClassifier("modified_huber", random_state=0), NOISY > 0)],
)
def test_weights_that_do_not_give_the_predictions_are_not_used(estimator, target):
    assert adapt(estimator.fit(X, target), arrays=True).linear() is None


@pytest.mark.parametrize("dtype", ["str", object, float])
@pytest.mark.parametrize(
    "imputer",
    [
        "passthrough",
        SimpleImputer(strategy="most_frequent"),
        SimpleImputer(strategy="most_frequent", keep_empty_features=True),
    ],
)
@pytest.mark.filterwarnings("ignore:Skipping features")
def test_a_text_column_that_was_empty_in_fitting(tmp_path, dtype, imputer):
    training = pd.DataFrame({"area": X[:, 0], "roof": np.where(X[:, 1] > 9, "flat", "hip")})
    training["pool"] = pd.Series(np.nan, training.index, dtype)
    words = make_pipeline(imputer, OneHotEncoder(handle_unknown="ignore"))
    columns = make_column_transformer((words, ["roof", "pool"]), remainder="passthrough")
    model = make_pipeline(columns, lm.Ridge()).fit(training, NOISY)
    rows = training[:3].assign(pool=["good", None, "fair"])

    data = load(tmp_path, training, rows, inputs=adapt(model).inputs)
    for given in ((training.astype({"pool": "str"}), rows), (data.training, data.rows)):
        runs = woe_lib.explain(model, *given, "linear_shap", 1)
        expected = model.predict(rows.astype({"pool": "str"}))
        np.testing.assert_allclose(runs.predictions, expected)
        np.testing.assert_allclose(runs.values[:, 0].sum(axis=1), expected - NOISY.mean())
