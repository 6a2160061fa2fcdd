"""Runs as a picture, in shap's plots, and from shap's own explanations."""

import doctest
import io

import matplotlib
import numpy as np
import pandas as pd
import pytest
import shap
from matplotlib import pyplot
from sklearn.ensemble import RandomForestClassifier

import woe_lib
from support import zoo
from woe_lib import runs as runs_module
from woe_lib.hypotheses import shap_runs

X = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 4)), columns=["a", r"$\b$", "c", "d"])
FOREST = RandomForestClassifier(5, max_depth=3, random_state=0).fit(X, X.a + X.c > 0)


@pytest.fixture(autouse=True)
def figures():
    matplotlib.use("agg")
    yield
    pyplot.close("all")


@pytest.fixture(scope="module")
def runs():
    return woe_lib.explain(FOREST, X, X[5:9], "lime", 12, samples=100, output=True)


@pytest.mark.parametrize("module", [runs_module, shap_runs])
def test_the_docstrings_examples(module):
    failed, tried = doctest.testmod(module)
    assert tried and not failed


def test_the_plot_has_every_run_beside_its_feature_s_name(runs):
    ax = runs.plot(1)
    ax.figure.savefig(io.BytesIO())  # A name is not read as mathematics.
    dots, names = ax.collections[0].get_offsets(), [t.get_text() for t in ax.get_yticklabels()]
    values = pd.DataFrame(runs.values[1], columns=runs.features)
    assert names == values.abs().mean().sort_values(ascending=False).index.tolist()
    for place, name in enumerate(names):
        np.testing.assert_array_equal(dots[dots[:, 1].round() == place, 0], values[name])
    assert ax.get_title() == "Row 6, class True"
    _, own = pyplot.subplots()
    assert runs.plot(most=2, ax=own).get_title().endswith("the largest 2 of 4 features")
    assert len(own.get_yticks()) == 2


@pytest.mark.parametrize("given", [-1, 12, True, "a", 1.0])
def test_a_row_or_run_that_is_not_there_is_refused(runs, given):
    with pytest.raises(woe_lib.InputError, match=r"row is .* from 0 to 3"):
        runs.plot(given)
    with pytest.raises(woe_lib.InputError, match=r"run is .* from 0 to 11"):
        runs.to_shap(given)


def test_to_shap_is_what_shap_itself_gives():
    ours = woe_lib.explain(FOREST, X, X[:4], "tree_shap", 2, output=True).to_shap()
    theirs = shap.TreeExplainer(FOREST)(X[:4])[..., 1]
    for part in ("values", "base_values", "data"):
        np.testing.assert_allclose(getattr(ours, part), getattr(theirs, part), atol=1e-12)
    assert ours.feature_names == theirs.feature_names


def test_a_nudged_run_ends_at_its_own_prediction():
    runs = woe_lib.explain(FOREST, X, X[:20], "tree_shap", 3, output=True, vary={"input": 0.3})
    theirs = shap.TreeExplainer(FOREST)(runs.inputs(2))[..., 1]
    for ours in (runs.to_shap(2), runs.to_shap()):
        np.testing.assert_allclose(ours.base_values, theirs.base_values, atol=1e-12)


def test_to_shap_holds_a_run_s_own_values_and_input():
    runs = woe_lib.explain(FOREST, X, X[:4], "lime", 3, samples=100, vary={"input": 0.1})
    np.testing.assert_array_equal(runs.to_shap(2).values, runs.values[:, 2])
    np.testing.assert_array_equal(runs.to_shap(2).data, runs.inputs(2))
    np.testing.assert_array_equal(runs.to_shap().values, runs.values.mean(axis=1))


@pytest.mark.filterwarnings("ignore")
def test_shap_s_plots_take_text_and_gaps():
    member = zoo.member("forest_pipeline")
    runs = woe_lib.explain(member.obj, member.training, member.training[:30], "tree_shap", 2)
    explanation = runs.to_shap()
    for plot, given in [
        (shap.plots.beeswarm, explanation),
        (shap.plots.bar, explanation),
        (shap.plots.waterfall, explanation[0]),
        (shap.plots.scatter, explanation[:, "débit"]),
        (shap.plots.scatter, explanation[:, "home town"]),
    ]:
        plot(given, show=False)
        pyplot.close("all")
    assert len(woe_lib.weigh([explanation, runs.to_shap(1)], top_k=2)) == 30


def test_explanations_weigh_as_the_runs_that_they_hold(runs):
    explanations = [runs.to_shap(run) for run in range(12)]
    expected = woe_lib.weigh(runs, ["a", "c"], top_k=2)
    for given, rows in ((explanations, 4), ([each[0] for each in explanations], 1)):
        found = woe_lib.weigh(given, ["a", "c"], top_k=2)
        for column in ("mean_set", "agreement", "woe", "verdict"):
            assert found[column].tolist() == expected[column].tolist()[:rows]
    bare = [shap.Explanation(each.values) for each in explanations]
    pd.testing.assert_frame_equal(woe_lib.weigh(bare, top_k=2), woe_lib.weigh(runs.values, top_k=2))


def test_explanations_that_are_not_runs_of_the_same_rows_are_refused():
    both = shap.TreeExplainer(FOREST)(X[:4])
    one = both[..., 1]
    for given, message in [
        (one, "Give a list"),
        (both, "Give a list"),
        ([both, both], "Choose one class"),
        ([both[0], both[0]], "Choose one class"),
        ([one, one.values], r"runs\[1\] is a ndarray"),
        ([one, one[:2]], "another number of rows"),
        ([one, one[:, [1, 0, 2, 3]]], "other features"),
        ([one, one[::-1]], "other rows"),
        ([one, shap.Explanation(one.values * np.nan, feature_names=list(X))], "finite"),
        ([shap.Explanation(one.values, feature_names=list("aabc"))] * 2, 'named "a"'),
    ]:
        with pytest.raises(woe_lib.InputError, match=message):
            woe_lib.weigh(given, top_k=2)
