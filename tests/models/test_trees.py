"""The arrays that the readers produce, walked in plain Python, against each library."""

import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn import ensemble
from sklearn.linear_model import LinearRegression

from support import zoo
from woe_lib.models.adapt import adapt
from woe_lib.models.libraries.scikit import trees as scikit
from woe_lib.models.libraries.scikit.estimator import wrap

READABLE = [
    "forest",
    "extra_trees_on_array",
    "forest_pipeline",
    "searched_tree",
    "boosting_pipeline",
    "histogram_boosting",
    "histogram_boosting_categories",
    "xgboost",
    "xgboost_sparse_pipeline",
    "lightgbm",
    "lightgbm_numbers",
    "catboost_numbers",
]


def goes_left(nodes, n, value):
    if np.isnan(value) or (nodes.zero_is_missing[n] and value == 0):
        return nodes.missing_left[n]
    if not nodes.category_count[n]:
        return value <= nodes.threshold[n]
    if 0 <= value < nodes.category_count[n]:
        return nodes.category_left[nodes.category_start[n] + int(value)]
    return nodes.unknown_left[n]


def walk(trees, row):
    nodes, margins = trees.nodes, trees.base.copy()
    for n, first in zip(nodes.roots, trees.first_margin, strict=True):
        while nodes.left[n] >= 0:
            n = nodes.left[n] if goes_left(nodes, n, row[nodes.column[n]]) else nodes.right[n]
        margins[first : first + nodes.value.shape[1]] += nodes.value[n]
    if trees.link == "logistic":
        return [expit(-margins[0]), expit(margins[0])]
    return {"identity": np.asarray, "exp": np.exp, "softmax": softmax}[trees.link](margins)


def form_of(member):
    return member.model().columnwise(member.training)


def assert_read_exactly(member, rows=None):
    form = form_of(member)
    rows = member.training if rows is None else rows
    walked = [walk(form.ensemble, row) for row in form.transform(rows)]
    tolerance = 1e-5 if member.model().float32 else 1e-12
    np.testing.assert_allclose(walked, member.expected(rows), rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("task", zoo.TASKS)
@pytest.mark.parametrize("name", READABLE)
def test_every_kind(name, task):
    member = zoo.member(name, task)
    assert_read_exactly(member, member.training[:80])


@pytest.mark.parametrize(
    ("task", "params"),
    [
        ("binary", {"nan_mode": "Max"}),
        ("multiclass", {"grow_policy": "Depthwise"}),
        ("regression", {"grow_policy": "Lossguide"}),
    ],
)
def test_catboost_with_one_hot_categories_that_are_first_met_after_reading(task, params):
    estimator = zoo.cat(task, cat_features=zoo.CATEGORIES, one_hot_max_size=9, **params)
    member = zoo.fit(estimator, task, zoo.filled)
    rows, model = member.training, adapt(member.obj)
    sample = rows[rows["plan"] != 20]
    model.prepare(sample)
    form = model.columnwise(sample)
    walked = [walk(form.ensemble, row) for row in form.transform(rows)]
    np.testing.assert_allclose(walked, member.expected(rows), atol=1e-12)


def test_catboost_with_target_statistics_is_left_to_the_model():
    assert form_of(zoo.member("catboost")).ensemble is None


BARE = {
    "forest": zoo.forest,
    "histogram": lambda task: zoo.pick(ensemble, "HistGradientBoosting", task, max_iter=8),
    "xgboost": zoo.xgb,
    "lightgbm": zoo.lgbm,
    "lightgbm_zeros": lambda task: zoo.lgbm(task, zero_as_missing=True),
    "catboost": zoo.cat,
    "xgboost_zeros": lambda task: zoo.xgb(task, missing=0),
}


@pytest.mark.parametrize("name", BARE)
def test_values_on_and_beside_thresholds_and_new_gaps(name):
    member = zoo.fit(BARE[name]("regression"), "regression", np.asarray, zoo.NUMBERS)
    nodes, rng = form_of(member).ensemble.nodes, np.random.default_rng(0)
    rows = member.training.astype(float)
    for j, column in enumerate(rows):
        cuts = nodes.threshold[(nodes.left >= 0) & (nodes.column == j)]
        cuts = cuts[np.abs(cuts) < 1e30]
        above = np.nextafter(cuts.astype(np.float32), np.float32(np.inf))
        values = [*cuts, *np.nextafter(cuts, np.inf), *above, *[np.nan, 0.0] * 5]
        rows[column] = rng.choice(values, len(rows))
    assert_read_exactly(member, rows)


@pytest.mark.parametrize("name", ["histogram_boosting_categories", "xgboost", "lightgbm"])
def test_codes_outside_the_fitted_ones(name):
    member = zoo.member(name, "regression")
    form = form_of(member)
    matrix = form.transform(member.training)
    matrix[:, 1] = np.resize([-1, 4, 40, np.nan], len(matrix))
    walked = [walk(form.ensemble, row) for row in matrix]
    np.testing.assert_allclose(walked, form.predict(matrix), atol=1e-5)


def positive(estimator):
    frame = zoo.features()[zoo.COMPLETE].rename(columns={"age (years)": "age"})
    y = np.exp(zoo.target(zoo.features(), "regression") / 4)
    estimator.fit(frame, y)
    return zoo.Member(estimator, frame, y, lambda rows: zoo.outputs_of(estimator, rows))


@pytest.mark.parametrize(
    "build",
    [
        lambda: zoo.xgb("regression", objective="count:poisson"),
        lambda: zoo.xgb("regression", objective="reg:absoluteerror"),
        lambda: zoo.xgb("regression", num_parallel_tree=3, subsample=0.5),
        lambda: zoo.xgb("regression", tree_method="exact", gamma=2),
        lambda: zoo.lgbm("regression", objective="tweedie"),
        lambda: zoo.lgbm("regression", boosting_type="rf", subsample=0.5, subsample_freq=1),
        lambda: zoo.lgbm("regression", min_child_samples=500),
        lambda: ensemble.HistGradientBoostingRegressor(loss="poisson", max_iter=5),
        lambda: ensemble.GradientBoostingRegressor(loss="huber", n_estimators=5),
    ],
)
def test_other_regression_settings(build):
    assert_read_exactly(positive(build()))


@pytest.mark.parametrize(
    ("task", "build"),
    [
        ("binary", lambda: zoo.lgbm("binary", sigmoid=0.7)),
        ("binary", lambda: ensemble.GradientBoostingClassifier(loss="exponential", n_estimators=5)),
        ("multiclass", lambda: zoo.xgb("multiclass", objective="multi:softmax")),
    ],
)
def test_other_classifier_settings(task, build):
    assert_read_exactly(zoo.fit(build(), task, columns=zoo.COMPLETE, coded=True))


def test_early_stopping():
    import lightgbm

    frame = zoo.features()[["débit", "visits"]]
    y = zoo.target(zoo.features(), "regression")
    held_out = [(frame[150:], y[150:])]
    first = zoo.xgb("regression", n_estimators=99, early_stopping_rounds=4)
    first.fit(frame[:150], y[:150], eval_set=held_out, verbose=False)
    assert first.best_iteration + 1 < first.get_booster().num_boosted_rounds()
    assert_read_exactly(zoo.Member(first, frame, y, lambda rows: zoo.outputs_of(first, rows)))
    second = lightgbm.train(
        {"verbose": -1, "early_stopping_round": 4, "num_threads": 1},
        lightgbm.Dataset(frame[:150], y[:150]),
        valid_sets=[lightgbm.Dataset(*held_out[0])],
        keep_training_booster=True,
    )
    assert second.best_iteration < second.num_trees()
    assert_read_exactly(zoo.Member(second, frame, y, lambda rows: zoo.outputs_of(second, rows)))


@pytest.mark.parametrize(
    "build",
    [
        lambda: zoo.xgb("regression", booster="gblinear", max_depth=None),
        lambda: zoo.lgbm("regression", linear_tree=True),
        lambda: zoo.lgbm("regression", reg_sqrt=True),
        lambda: ensemble.GradientBoostingRegressor(init=LinearRegression(), n_estimators=3),
    ],
)
def test_what_cannot_be_read_still_predicts(build):
    member = positive(build())
    form = form_of(member)
    assert form.ensemble is None
    predicted = form.predict(form.transform(member.training))
    np.testing.assert_allclose(predicted, member.expected(member.training), rtol=1e-5)


@pytest.mark.skipif(
    "categorical_features" not in ensemble.RandomForestRegressor().get_params(),
    reason="forests take categories from scikit-learn 1.10 on",
)
@pytest.mark.parametrize("gap", [np.nan, None])
def test_forests_with_categories(gap):
    def view(frame):
        towns = frame["home town"].astype(object)
        return frame.assign(**{"home town": towns.where(towns.notna(), gap)})

    def fitted(stem):
        forest = zoo.forest("binary", stem).set_params(categorical_features=zoo.CATEGORIES)
        return zoo.fit(forest, "binary", view)

    member = fitted("RandomForest")
    assert_read_exactly(member)
    assert_read_exactly(member, member.training.assign(plan=40))
    hashed = fitted("ExtraTrees")
    assert form_of(hashed).ensemble is None
    rows = hashed.training
    np.testing.assert_array_equal(hashed.model().predict(rows), hashed.expected(rows))


@pytest.mark.parametrize("name", ["forest", "histogram_boosting"])
def test_nodes_with_a_field_that_we_do_not_know_are_not_read(name, monkeypatch):
    monkeypatch.setattr(scikit, "_NODE_FIELDS", scikit._NODE_FIELDS - {"impurity"})
    monkeypatch.setattr(scikit, "_HISTOGRAM_FIELDS", scikit._HISTOGRAM_FIELDS - {"gain"})
    member = zoo.member(name)
    assert form_of(member).ensemble is None
    assert member.model().trees() is None


@pytest.mark.parametrize("kind", scikit.FORESTS)
def test_a_forests_outputs_are_its_own_to_the_last_bit(kind):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(200, 4))
    y = np.digitize(x[:, 0] + x[:, 1], [-1, 1])
    x[::7, 1] = np.nan
    forest = kind(n_estimators=13, min_samples_leaf=3, random_state=0).fit(x, y)
    own = getattr(forest, "predict_proba", forest.predict)(x).reshape(len(x), -1)
    assert np.array_equal(wrap(forest).predict(x), own)
    with pytest.raises(ValueError, match="infinity"):
        wrap(forest).predict(np.full((1, 4), np.inf))
