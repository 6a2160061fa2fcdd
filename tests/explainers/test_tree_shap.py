import numpy as np
import pytest
import shap

from support import zoo
from woe_lib.checks.check import findings_of
from woe_lib.errors import InputError
from woe_lib.explainers.run import Run
from woe_lib.explainers.tree_shap import TreeShap
from woe_lib.spec.explainers import TreeShapOptions


def explainer(member, **options):
    return TreeShap(member.problem(), TreeShapOptions(method="tree_shap", **options))


@pytest.mark.parametrize("background", [None, 10])
@pytest.mark.parametrize("task", zoo.TASKS)
@pytest.mark.parametrize("name", zoo.NAMES)
def test_values_add_up_to_the_prediction_or_are_refused(name, task, background):
    member = zoo.member(name, task)
    if not member.trees or (background and member.no_background):
        with pytest.raises(InputError, match="kernel_shap"):
            explainer(member, background=background)
        return
    method = explainer(member, background=background)
    rows = method.problem.training[:20]
    outputs = np.full(20, {"binary": 0, "multiclass": 2, "regression": 0}[task])
    values = method.fast(rows, outputs, [Run(1), Run(2)])
    np.testing.assert_allclose(values[3, 1], method.stock(rows[3], outputs[3], Run(2)), atol=1e-9)
    assert not values[:, :, member.training.columns.get_loc("constant")].any()
    assert method.deterministic(rows).all()
    spread = np.ptp(method.predictions(rows, outputs) - values[:, 0].sum(axis=1))
    assert spread < 1e-4
    assert findings_of(method.checks(rows, outputs)) == []


def test_a_model_that_shap_misreads_is_a_finding():
    # With a background, shap does not know that this model takes zeros for gaps.
    fitted = zoo.lgbm("regression", zero_as_missing=True)
    frame = zoo.features()[["visits"]]
    y = (frame["visits"] % 7 == 0).astype(float)
    member = zoo.Member(fitted.fit(frame, y), frame, y, fitted.predict)
    method = explainer(member, background=10)
    checks = method.checks(method.problem.training, np.zeros(len(frame), dtype=int))
    assert [found.code for found in findings_of(checks)] == ["tree_shap_sum"]


def test_one_hot_columns_are_summed_and_the_whole_background_is_used():
    member = zoo.member("forest_pipeline")
    method = explainer(member, background=150)
    columns = member.obj[0].transform(zoo.padded(member.training)).astype(np.float32)
    masker = shap.maskers.Independent(columns[method.background_rows(Run(0))], max_samples=150)
    own = shap.TreeExplainer(member.obj[-1], masker).shap_values(
        columns[:1], check_additivity=False
    )
    names = member.obj[0].get_feature_names_out()
    expected = [own[0, [feature in name for name in names], 1].sum() for feature in member.training]
    np.testing.assert_allclose(
        method.stock(method.problem.training[0], 1, Run(0)), expected, atol=1e-9
    )
    assert method.scale == "probability"


@pytest.mark.parametrize(
    ("name", "view"),
    [("xgboost", zoo.categories), ("lightgbm", zoo.categories), ("catboost", zoo.filled)],
)
def test_boosted_classifiers_equal_shap_in_log_odds(name, view):
    member = zoo.member(name)
    method = explainer(member)
    rows, outputs = method.problem.training[:6], np.array([0, 1] * 3)
    own = shap.TreeExplainer(member.obj)(view(zoo.features()[:6])).values
    signs = 2 * outputs[:, None] - 1
    np.testing.assert_allclose(method.fast(rows, outputs, [Run(0)])[:, 0], signs * own, atol=1e-6)
    chance = member.expected(member.training[:6])[np.arange(6), outputs]
    odds = np.log(chance / (1 - chance))
    np.testing.assert_allclose(method.predictions(rows, outputs), odds, atol=1e-5)
    assert method.scale == "log_odds"


def test_a_resampled_background_varies_by_run():
    method = explainer(zoo.member("forest"), background=10, resample_background=True)
    rows = method.problem.training[:2]
    values = method.fast(rows, np.array([1, 1]), [Run(5, 5), Run(6, 6)])
    assert not method.deterministic(rows).any()
    assert not np.allclose(values[:, 0], values[:, 1])
    np.testing.assert_array_equal(values[1, 1], method.stock(rows[1], 1, Run(6, 6)))
