"""linear_shap against shap's LinearExplainer on the estimator itself."""

import numpy as np
import pytest
import shap
from sklearn.linear_model import LogisticRegression

import woe_lib
from support import zoo
from woe_lib.explainers.registry import exact_methods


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
        ("function", []),
    ],
)
def test_the_exact_methods_listed_are_those_that_accept_the_model(name, methods):
    member = zoo.member(name)
    assert exact_methods(member.model(), member.training) == methods
    ways_out = {"linear_shap": "`method: kernel_shap`", "exact_lime": "lime` with more `samples`"}
    for method in ways_out.keys() - methods:
        with pytest.raises(woe_lib.InputError, match=ways_out[method]):
            woe_lib.explain(member.obj, member.training, member.training[:1], method, 1)
