"""Every kind of model against every method, on data with text, gaps, a constant and odd names."""

import numpy as np
import pytest

import woe_lib
from support import zoo
from woe_lib.explainers.registry import EXPLAINERS
from woe_lib.spec.explainers import METHODS


def occlusion(predict, training, row, seed):
    other = training[np.random.default_rng(seed).integers(len(training))]
    return predict(row) - predict(np.where(np.eye(len(row)), other, row))


OPTIONS = {name: {} for name, kind in METHODS.items() if kind in EXPLAINERS} | {
    "lime": {"samples": 100},
    "kernel_shap": {"samples": 40, "background": 4},
    "permutation_shap": {"samples": 30, "background": 4},
    "python": {"function": occlusion},
}


# The methods that need a model of some structure, with the words in which each refuses another.
READS_THE_MODEL = {
    "tree_shap": "kernel_shap",
    "linear_shap": "does not apply",
    "exact_lime": "does not apply",
    "additive_shap": "does not apply",
}
EXACT_METHODS = {
    "forest": {"tree_shap", "exact_lime"},
    "extra_trees_on_array": {"tree_shap", "exact_lime"},
    "forest_pipeline": {"tree_shap", "exact_lime"},
    "searched_tree": {"tree_shap", "exact_lime"},
    "boosting_pipeline": {"tree_shap", "exact_lime"},
    "histogram_boosting": {"tree_shap", "exact_lime"},
    "histogram_boosting_categories": {"tree_shap", "exact_lime"},
    "linear_pipeline": {"linear_shap", "additive_shap", "exact_lime"},
    "svm_margins": set(),
    "pca_pipeline": set(),
    "wrapped_pipeline": {"linear_shap", "additive_shap", "exact_lime"},
    "function": {"additive_shap"},
    "xgboost": {"tree_shap", "exact_lime"},
    "xgboost_booster": {"tree_shap", "exact_lime"},
    "xgboost_sparse_pipeline": {"tree_shap", "exact_lime"},
    "lightgbm": {"tree_shap", "exact_lime"},
    "lightgbm_booster": {"tree_shap", "exact_lime"},
    "lightgbm_numbers": {"tree_shap", "exact_lime"},
    "catboost": {"tree_shap"},
    "catboost_numbers": {"tree_shap", "exact_lime"},
}
# A Latin square: every pair of a model, a task and a method occurs, but not every triple.
PAIRS = [
    (name, zoo.TASKS[(i + j) % len(zoo.TASKS)], method)
    for i, name in enumerate(zoo.NAMES)
    for j, method in enumerate(OPTIONS)
]


@pytest.mark.parametrize(("name", "task", "method"), PAIRS)
def test_the_contract(name, task, method):
    member = zoo.member(name, task)
    training, rows = member.training, member.training.iloc[3:5]

    def explain(**options):
        return woe_lib.explain(member.obj, training, rows, method, 2, **OPTIONS[method], **options)

    # A calibrator of three classes is no function of one score.
    exact = () if (name, task) == ("wrapped_pipeline", "multiclass") else EXACT_METHODS[name]
    if method in READS_THE_MODEL and method not in exact:
        with pytest.raises(woe_lib.InputError, match=READS_THE_MODEL[method]):
            explain()
        return
    runs = explain()
    assert runs.features == list(training.columns)
    assert runs.values.shape == (2, 2, training.shape[1])
    assert np.isfinite(runs.values).all()

    outputs = member.expected(rows)
    explained = (np.arange(2), outputs.argmax(axis=1))
    tolerance = (1e-5 if member.model().float32 else 1e-9) * np.abs(member.expected(training)).max()
    as_predicted = runs.scale != "log_odds" and not runs.scale.startswith("inner_")
    if as_predicted:
        np.testing.assert_allclose(runs.predictions, outputs[explained], atol=tolerance, rtol=1e-6)
    if runs.engine != "stock":
        np.testing.assert_allclose(runs.values, explain(engine="stock").values, atol=tolerance)
    if runs.background_rows and as_predicted:
        base = member.expected(training.iloc[runs.background_rows[0]]).mean(axis=0)
        gain = (outputs - base)[explained]
        np.testing.assert_allclose(runs.values[:, 0].sum(axis=1), gain, atol=10 * tolerance)
