from dataclasses import replace
from functools import partial
from itertools import combinations
from math import comb

import numpy as np
import pandas as pd
import pytest
import shap
from sklearn.ensemble import RandomForestRegressor
from sklearn.tree import DecisionTreeRegressor

import woe_lib
from support import zoo
from woe_lib.errors import InputError
from woe_lib.explainers.engines import tree_groups
from woe_lib.explainers.run import Run
from woe_lib.explainers.tree_shap import TreeShap
from woe_lib.spec.explainers import TreeShapOptions

OUTPUTS = {"binary": [0, 1], "multiclass": [2, 0, 1], "regression": [0]}
WITH_TREES = [
    "forest",
    "extra_trees_on_array",
    "forest_pipeline",
    "searched_tree",
    "boosting_pipeline",
    "histogram_boosting",
    "histogram_boosting_categories",
    "xgboost",
    "xgboost_booster",
    "xgboost_sparse_pipeline",
    "lightgbm",
    "lightgbm_booster",
    "lightgbm_numbers",
    "catboost_numbers",
]


def explainer(member, problem=None, **options):
    return TreeShap(problem or member.problem(), TreeShapOptions(method="tree_shap", **options))


def regressor(estimator, frame, y):
    return zoo.Member(estimator.fit(frame, y), frame, y, estimator.predict)


def assert_equals_shap(method, task, count=6):
    rows, outputs = method.problem.training[:count], np.resize(OUTPUTS[task], count)
    values = method.fast(rows, outputs, [Run(1), Run(2)])[:, 1]
    expected = [method.stock(row, int(o), Run(2)) for row, o in zip(rows, outputs, strict=True)]
    assert method.fast_engine == "tree_tables"
    np.testing.assert_allclose(values, expected, rtol=0, atol=method.rounding(rows))
    assert np.abs(values).max() > 1000 * method.rounding(rows)
    return rows, outputs, values


def assert_adds_up(method, rows, outputs, values):
    rest = method.predictions(rows, outputs) - values.sum(axis=1)
    assert max(np.ptp(rest[outputs == own]) for own in outputs) < 1e-5


@pytest.mark.parametrize(
    ("name", "task", "background"),
    [
        (name, task, (None, 10)[(n + t) % 2])
        for n, name in enumerate(WITH_TREES)
        for t, task in enumerate(zoo.TASKS)
    ],
)
def test_the_engine_equals_shap_and_adds_up(name, task, background):
    member = zoo.member(name, task)
    method = explainer(member, background=background)
    rows, outputs, values = assert_equals_shap(method, task)
    assert not values[:, member.training.columns.get_loc("constant")].any()
    assert method.deterministic(rows).all()
    assert_adds_up(method, rows, outputs, values)


@pytest.mark.parametrize("name", ["svm_margins", "pca_pipeline", "function", "catboost"])
def test_what_has_no_readable_trees_is_refused(name):
    with pytest.raises(InputError, match="kernel_shap"):
        explainer(zoo.member(name), background=10)


def one_hot_catboost(task, **params):
    estimator = zoo.cat(task, cat_features=zoo.CATEGORIES, one_hot_max_size=9, **params)
    return zoo.fit(estimator, task, zoo.filled)


def on_numbers(estimator, task):
    return zoo.fit(estimator, task, columns=["débit", "visits", "active"], coded=True)


@pytest.mark.parametrize(
    ("task", "build"),
    [
        ("binary", one_hot_catboost),
        ("multiclass", lambda task: one_hot_catboost(task, grow_policy="Depthwise")),
        # Given a background for this one, shap would write out of bounds.
        ("binary", lambda task: on_numbers(zoo.cat(task, loss_function="MultiClass"), task)),
        ("binary", lambda task: on_numbers(zoo.lgbm(task, sigmoid=0.7), task)),
        ("regression", lambda task: on_numbers(zoo.xgb(task, tree_method="exact", gamma=9), task)),
    ],
)
def test_other_settings(task, build):
    member = build(task)
    for background in (None, 5):
        method = explainer(member, background=background)
        assert_adds_up(method, *assert_equals_shap(method, task))


@pytest.mark.parametrize(("background", "cells"), [(None, 10**7), (70, 10**7), (None, 0), (70, 99)])
def test_leaves_too_deep_for_tables(background, cells, monkeypatch):
    monkeypatch.setattr(tree_groups, "_MOST_CELLS", cells)
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(400, 70))).add_prefix("x")
    member = regressor(RandomForestRegressor(2, max_features=5, random_state=0), frame, frame.x69)
    assert_equals_shap(explainer(member, background=background), "regression", 3)


@pytest.mark.parametrize("background", [None, 130])
def test_paths_of_any_length_add_up_and_a_row_depends_on_no_other(background):
    # Each split parts one row from the rest, so paths hold from 1 to 70 columns.
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(np.tile(np.eye(71)[:, :70], (2, 1))).add_prefix("x")
    member = regressor(DecisionTreeRegressor(random_state=0), frame, np.tile(rng.random(71), 2))
    assert member.obj.get_depth() == 70
    method = explainer(member, background=background)
    rows, outputs = (rng.random((300, 70)) < 0.03).astype(float), np.zeros(300, dtype=int)
    values = method.fast(rows, outputs, [Run(0)])[:, 0]
    predict, pool = method.problem.predictor, method.problem.training
    base = predict(method.background(method.fixed_run) if background else pool).mean()
    np.testing.assert_allclose(base + values.sum(axis=1), predict(rows)[:, 0], atol=1e-12)
    for at in range(0, 300, 30):
        if background:  # Without one, shap's own rounding ruins its values at such a depth.
            np.testing.assert_allclose(
                values[at], method.stock(rows[at], 0, method.fixed_run), atol=1e-6
            )
        alone = method.fast(rows[[at]], outputs[:1], [Run(0)])[0, 0]
        np.testing.assert_array_equal(values[at], alone)


def test_native_categories_against_a_background_give_the_shapley_values():
    member = zoo.member("lightgbm", "regression")
    method = explainer(member, background=5)
    row, pool, predict = (
        method.problem.training[0],
        method.background(Run(0)),
        method.problem.predictor,
    )
    expected = shapley_values(predict, row, pool)
    values = method.fast(row[None], np.array([0]), [Run(0)])[0, 0]
    np.testing.assert_allclose(values, expected, atol=1e-12)


@pytest.mark.parametrize(
    ("name", "task", "background"),
    [("xgboost", "binary", None), ("forest", "multiclass", 10), ("lightgbm", "regression", None)],
)
def test_a_model_that_hands_over_only_its_ensemble(name, task, background):
    member = zoo.member(name, task)
    problem = member.problem()
    problem.predictor.model.trees = lambda: None
    method, whole = (explainer(member, p, background=background) for p in (problem, None))
    rows, outputs, values = assert_equals_shap(method, task)
    np.testing.assert_allclose(values, whole.fast(rows, outputs, [Run(0)])[:, 0], atol=1e-6)
    expected = whole.predictions(rows, outputs)
    np.testing.assert_allclose(method.predictions(rows, outputs), expected, atol=1e-5)
    assert method.scale == whole.scale


def shapley_values(predict, row, pool):
    """Returns the Shapley values against a background, from every set of features."""
    width = len(row)
    sets = [s for size in range(width + 1) for s in combinations(range(width), size)]
    mixed = np.concatenate([np.where(np.isin(range(width), s), row, pool) for s in sets])
    worth = dict(zip(sets, predict(mixed).reshape(len(sets), -1).mean(axis=1), strict=True))
    return [
        sum(
            (worth[tuple(sorted({j, *s}))] - worth[s]) / (width * comb(width - 1, len(s)))
            for s in sets
            if j not in s
        )
        for j in range(width)
    ]


def misread(kind):
    """Returns a model whose values from shap's own reading are wrong, or that shap refuses."""
    frame = zoo.features()[["age (years)", "visits", "plan"]].set_axis([*"abc"], axis=1)
    y = frame["a"] / 10 + 3 * (frame["b"] % 7 == 0) + (frame["c"] == 20)
    estimator = {
        "dart": lambda: zoo.xgb("regression", booster="dart", rate_drop=0.5),
        "zeros as gaps": lambda: zoo.lgbm("regression", zero_as_missing=True),
        "linear leaves": lambda: zoo.lgbm("regression", linear_tree=True),
        "scaled": lambda: zoo.cat("regression"),
    }[kind]()
    member = regressor(estimator, frame, y)
    if kind == "scaled":
        estimator.set_scale_and_bias(0.5, 0.7)
    return member


@pytest.mark.parametrize("engine", ["auto", "stock"])
@pytest.mark.parametrize("kind", ["dart", "zeros as gaps", "scaled"])
def test_what_shap_misreads_gets_the_shapley_values(kind, engine):
    member = misread(kind)
    frame, problem = member.training, member.problem()
    explain = partial(woe_lib.explain, member.obj, frame, frame[:8], "tree_shap", 1, engine=engine)
    runs = explain(background=9)
    pool = problem.training[runs.background_rows[0]]
    expected = [shapley_values(problem.predictor, row, pool) for row in problem.training[:8]]
    np.testing.assert_allclose(runs.values[:, 0], expected, atol=1e-5)
    rest = member.obj.predict(frame[:8]) - explain().values[:, 0].sum(axis=1)
    assert np.ptp(rest) < 1e-5


@pytest.mark.parametrize("background", [None, 9])
def test_linear_leaves_are_refused(background):
    with pytest.raises(InputError, match="kernel_shap"):
        explainer(misread("linear leaves"), background=background)


def test_values_that_do_not_add_up_are_refused_where_we_cannot_read_the_trees(monkeypatch):
    monkeypatch.setattr("woe_lib.models.libraries.xgboost.trees.read", lambda learner: None)
    member = misread("dart")
    with pytest.raises(InputError, match="where they should add up"):
        woe_lib.reasoner(member.obj, member.training, "tree_shap", top_k=1, background=9)


def test_a_row_on_a_threshold_that_shap_would_round():
    frame = pd.DataFrame({"rate": [0.1, 0.3, 0.4]})
    tree = DecisionTreeRegressor().fit(frame, [0, 1, 1])
    tree.tree_.threshold[0] = 0.2  # In single precision, 0.2 is a little more than that.
    rows = pd.DataFrame({"rate": [0.2]})
    runs = woe_lib.explain(tree, frame, rows, "tree_shap", 1, background=3)
    assert runs.values.item() == pytest.approx(tree.predict(rows).item() - 2 / 3)


@pytest.mark.parametrize("misread", ["ours", "the library's"])
def test_margins_that_are_not_the_models_are_refused(misread):
    frame = pd.DataFrame({"rate": np.arange(240.0)})
    member = regressor(DecisionTreeRegressor(), frame, frame.rate)
    problem = member.problem()
    model = problem.predictor.model
    trees, form = model.trees(), model.columnwise(frame)
    if misread == "ours":
        form.ensemble.nodes.value[form.ensemble.nodes.value == 99] += 1
    else:
        off = replace(trees, margins=lambda x: trees.margins(x) + (x == 99))
        model.trees, form = lambda: off, replace(form, ensemble=None)
    model.columnwise = lambda _: form
    with pytest.raises(InputError, match="on 1 of 240 rows"):
        explainer(member, problem).predictions(problem.training, np.zeros(240, dtype=int))


def test_a_row_that_shap_misreads_past_the_probe_is_explained_from_our_trees():
    frame = pd.DataFrame({"rate": np.arange(240.0)})
    member = regressor(DecisionTreeRegressor(), frame, frame.rate)
    problem = member.problem()
    trees = problem.predictor.model.trees()
    off = replace(trees, native=lambda x: np.where(x == 99, 0, x))
    problem.predictor.model.trees = lambda: off
    values = explainer(member, problem).stock(problem.training[99], 0, Run(0))
    np.testing.assert_allclose(values, [99 - frame.rate.mean()])


def test_an_early_stopped_raw_booster_is_explained_with_all_the_trees_it_predicts_with():
    import xgboost

    frame = zoo.features()[["débit", "visits"]]
    y = zoo.target(zoo.features(), "regression")
    fitted, held = (
        xgboost.DMatrix(frame[part], y[part]) for part in (slice(150), slice(150, None))
    )
    booster = xgboost.train(
        {"nthread": 1}, fitted, 99, evals=[(held, "")], early_stopping_rounds=5, verbose_eval=False
    )
    assert booster.best_iteration + 1 < booster.num_boosted_rounds()
    method = explainer(zoo.Member(booster, frame, y, None))
    values = assert_equals_shap(method, "regression")[2]
    np.testing.assert_allclose(
        values, booster.predict(fitted, pred_contribs=True)[:6, :2], atol=1e-5
    )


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
    np.testing.assert_allclose(values[1, 1], method.stock(rows[1], 1, Run(6, 6)), atol=1e-7)
