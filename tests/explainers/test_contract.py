"""Every kind of model against every method, on data with text, gaps, a constant and odd names."""

import numpy as np
import pytest

import woe_lib
from support import zoo
from woe_lib.explainers.registry import EXPLAINERS, exact_methods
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

    if method == "tree_shap" and not member.trees:
        with pytest.raises(woe_lib.InputError, match="kernel_shap"):
            explain()
        return
    exact = exact_methods(member.model(), training)
    if method in ("linear_shap", "exact_lime") and method not in exact:
        with pytest.raises(woe_lib.InputError, match="does not apply"):
            explain()
        return
    runs = explain()
    assert runs.features == list(training.columns)
    assert runs.values.shape == (2, 2, training.shape[1])
    assert np.isfinite(runs.values).all()

    outputs = member.expected(rows)
    explained = (np.arange(2), outputs.argmax(axis=1))
    tolerance = (1e-5 if member.model().float32 else 1e-9) * np.abs(member.expected(training)).max()
    if runs.scale != "log_odds":
        np.testing.assert_allclose(runs.predictions, outputs[explained], atol=tolerance, rtol=1e-6)
    if runs.engine != "stock":
        np.testing.assert_allclose(runs.values, explain(engine="stock").values, atol=tolerance)
    if runs.background_rows and runs.scale != "log_odds":
        base = member.expected(training.iloc[runs.background_rows[0]]).mean(axis=0)
        gain = (outputs - base)[explained]
        np.testing.assert_allclose(runs.values[:, 0].sum(axis=1), gain, atol=10 * tolerance)
