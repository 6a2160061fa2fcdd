"""Exact LIME against a sum over every combination of bins, and against lime itself."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from scipy import integrate
from scipy.special import logit
from scipy.stats import truncnorm
from sklearn import ensemble, linear_model
from sklearn import preprocessing as pre
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline

import woe_lib
from support import zoo
from support.libraries import lime_run

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "error::RuntimeWarning:woe_lib")


def table(rows=300):
    """A smooth number, one with gaps, one whose first bin has no width, and categories."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "smooth": rng.normal(size=rows),
            "gappy": np.where(rng.random(rows) < 0.2, np.nan, rng.exponential(size=rows)),
            "stuck": rng.choice([2.0, 3, 4, 5], rows, p=[0.4, 0.2, 0.2, 0.2]),
            "kind": rng.choice([0.0, 1, 2], rows),
        }
    )
    y = np.sin(2 * frame.smooth) * frame.stuck + frame.gappy.fillna(-1) * (frame.kind == 1)
    return frame, y


def draws(values, cuts):
    """lime's draws of a number, as (bin, probability, value), in pieces that no cut divides."""
    present = values.dropna().to_numpy()
    edges = np.unique(np.percentile(present, [25, 50, 75]))
    found = [(-1, values.isna().mean(), np.nan)] * values.hasnans
    for b, (low, high) in enumerate(pairwise([present.min(), *edges, present.max()])):
        inside = present[np.searchsorted(edges, present) == b]
        if not len(inside):
            continue
        share, mean, std = len(inside) / len(values), inside.mean(), inside.std() + 1e-11
        if low == high:
            found.append((b, share, (low - mean) / std))
            continue
        law = truncnorm((low - mean) / std, (high - mean) / std, mean, std)
        below = np.unique([0, *law.cdf(cuts), 1])
        found += [(b, share * (q - p), law.ppf((p + q) / 2)) for p, q in pairwise(below)]
    return found, lambda value: -1 if np.isnan(value) else np.searchsorted(edges, value)


def brute_force(predict, training, rows, cuts, factor=1):
    """Weighted least squares on every combination of pieces, predicted by the model itself."""
    laws = [draws(training[name], cuts[j]) for j, name in enumerate(training.columns[:3])]
    laws.append(([(k, p, k) for k, p in training.kind.value_counts(normalize=True).items()], float))
    grid = np.indices([len(pieces) for pieces, _ in laws]).reshape(4, -1)
    bins, chances, values = np.stack(
        [np.array(pieces)[at].T for (pieces, _), at in zip(laws, grid, strict=True)], axis=-1
    )
    y = predict(pd.DataFrame(values, columns=training.columns))
    for row in rows.to_numpy():
        same = bins == [own(value) for (_, own), value in zip(laws, row, strict=True)]
        kernel = np.sqrt(np.exp(-(~same).sum(axis=1) / (factor * 0.75 * 2) ** 2))
        root = np.sqrt(chances.prod(axis=1) * kernel)
        design = np.column_stack([same, np.ones(len(same))])
        yield np.linalg.lstsq(design * root[:, None], y * root)[0][:4]


def changes(predict, training):
    """Where the model's prediction steps along each number, found from predictions alone."""
    for name in training.columns[:3]:
        low, high = training[name].min(), training[name].max()

        def profile(points, name=name):
            tiled = training.iloc[np.tile(training.index, len(points))]
            tiled[name] = np.repeat(points, len(training))
            return predict(tiled).reshape(len(points), -1)

        points = np.linspace(low, high, 40)
        for _ in range(13):
            at = np.flatnonzero(np.diff(profile(points), axis=0).any(axis=1))
            points = np.unique(np.linspace(points[at], points[at + 1], 9))
            if not len(at):
                break
        at = np.flatnonzero(np.diff(profile(points), axis=0).any(axis=1)) if len(at) else at
        yield points[at]


def behind(steps, estimator):
    numbers = make_pipeline(SimpleImputer(add_indicator=True), *steps)
    prepare = make_column_transformer((numbers, [0, 1, 2]), (pre.OneHotEncoder(), [3]))
    return make_pipeline(prepare, estimator)


def small_forest():
    return ensemble.RandomForestRegressor(3, max_depth=3, random_state=0)


# XGBoost's own sums are in single precision.
TREES = {
    "forest": (small_forest, 1e-9),
    "scaled": (lambda: behind([pre.StandardScaler()], small_forest()), 1e-9),
    "bent": (lambda: behind([pre.FunctionTransformer(np.cos)], small_forest()), 1e-9),
    "histogram": (
        lambda: ensemble.HistGradientBoostingRegressor(
            max_iter=3, max_depth=4, categorical_features=[3], learning_rate=0.7
        ),
        1e-9,
    ),
    "xgboost": (lambda: zoo.xgb("regression", n_estimators=3), 1e-6),
    "lightgbm": (lambda: zoo.lgbm("regression", n_estimators=3, zero_as_missing=True), 1e-9),
    "catboost": (lambda: zoo.cat("regression").set_params(iterations=4), 1e-9),
}


@pytest.mark.parametrize("name", TREES)
def test_trees_equal_a_sum_over_every_combination_of_bins(name):
    (training, y), (make, tolerance) = table(), TREES[name]
    model, factor = make().fit(training, y), 0.5 if name == "forest" else 1
    rows = pd.concat([training[:4], training[training.gappy.isna()][:1]])
    cuts = list(changes(model.predict, training))
    expected = list(brute_force(model.predict, training, rows, cuts, factor))
    for engine in ("auto", "stock"):
        options = {"categorical": ["kind"], "kernel_width_factor": factor, "engine": engine}
        runs = woe_lib.explain(model, training, rows, "exact_lime", 2, **options)
        np.testing.assert_allclose(runs.values[:, 1], expected, rtol=0, atol=tolerance)
        assert runs.engine == {"auto": "closed_form"}.get(engine, engine)
        assert runs.deterministic.all()


def test_a_scorecard_of_steps_equals_that_sum():
    training, y = table()
    steps = pre.KBinsDiscretizer(7, encode="onehot-dense", strategy="uniform")
    model = behind([steps], linear_model.LogisticRegression()).fit(training, y > 0)
    cuts = model[0].transformers_[0][1][-1].bin_edges_
    expected = brute_force(model.decision_function, training, training[:8], cuts)
    options = {"categorical": ["kind"], "output": False}
    runs = woe_lib.explain(model, training, training[:8], "exact_lime", 1, **options)
    np.testing.assert_allclose(-runs.values[:, 0], list(expected), rtol=0, atol=1e-9)
    assert runs.scale == "log_odds"


@pytest.mark.parametrize("curve", [np.positive, np.log])
def test_a_linear_model_takes_the_means_of_truncated_normals(curve):
    x = np.random.default_rng(0).lognormal(size=(400, 2))
    model = make_pipeline(pre.FunctionTransformer(curve), linear_model.LinearRegression())
    model.fit(x, curve(x) @ [3, 0])
    means = []
    for low, high in pairwise(np.percentile(x[:, 0], [0, 25, 50, 75, 100])):
        inside = np.sort(x[:, 0])[100 * len(means) :][:100]
        mean, std = inside.mean(), inside.std() + 1e-11
        law = truncnorm((low - mean) / std, (high - mean) / std, mean, std)
        means.append(integrate.quad(lambda v, law=law: curve(v) * law.pdf(v), low, high)[0])
    runs = woe_lib.explain(model, x, x[[x[:, 0].argmin()]], "exact_lime", 1)
    expected = [3 * (means[0] - np.mean(means[1:])), 0]
    np.testing.assert_allclose(runs.values[0, 0], expected, rtol=0, atol=1e-9)


def margins_of(model):
    if isinstance(model, ensemble.RandomForestClassifier):
        return lambda x: model.predict_proba(x)[:, 1]
    return lambda x: logit(model.predict_proba(x)[:, 1].astype(float))


CLASSIFIERS = {
    "forest": lambda: zoo.forest("binary"),
    "xgboost": lambda: zoo.xgb("binary"),
    "lightgbm": lambda: zoo.lgbm("binary"),
    "catboost": lambda: zoo.cat("binary"),
    "logistic": linear_model.LogisticRegression,
}


def wide():
    rng = np.random.default_rng(1)
    x = rng.normal(size=(500, 9))
    x[:, 0], x[:, 1] = rng.choice(3, 500, p=[0.06, 0.47, 0.47]), rng.choice([2, 2, 3, 4], 500)
    signal = x[:, 1:] @ np.linspace(1.5, 0.3, 8) + 2 * (x[:, 0] == 0)
    return x, (signal > np.median(signal)).astype(int)


@pytest.mark.parametrize(("name", "kept"), list(zip(CLASSIFIERS, [7, 3, None, 7, 3], strict=True)))
def test_lime_s_gap_shrinks_with_the_root_of_its_samples(name, kept):
    x, y = wide()
    model = CLASSIFIERS[name]().fit(x, y)
    options = {"categorical": [0], "num_features": kept}
    exact = woe_lib.explain(model, x, x[:8], "exact_lime", 1, output=1, **options).values
    gaps = []
    for samples in (2_000, 32_000):
        # The sampling engine gives lime's own numbers, and is held to lime on every call.
        sampled = woe_lib.explain(
            margins_of(model), x, x[:8], "lime", 8, samples=samples, **options
        )
        gaps.append(np.abs(sampled.values - exact)[np.broadcast_to(exact != 0, (8, 8, 9))])
    assert 2.8 < np.median(gaps[0]) / np.median(gaps[1]) < 5.7


def test_forward_selection_weighs_a_coefficient_by_the_variance_of_its_bin():
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.random(1000) < 0.02, rng.random((1000, 3)) < 0.5]).astype(float)
    model = linear_model.LinearRegression().fit(x, x @ [2, 1, 0.9, 0.1])
    row = np.ones(4)
    exact = woe_lib.explain(model, x, row, "exact_lime", 1, num_features=2).values[0, 0]
    np.testing.assert_allclose(exact, [0, 1, 0.9, 0], atol=1e-12)
    sampled = lime_run(model.predict, x, row, None, 0, range(4), num_features=2, samples=20_000)
    np.testing.assert_allclose(sampled, exact, atol=0.02)


@pytest.mark.parametrize("kept", [None, 2, 7])
def test_a_value_in_no_training_bin_gets_what_lime_gives_it(kept):
    x, _ = wide()
    model = linear_model.LinearRegression().fit(x, x @ [2, 1, 3, 2, 1, 0.7, 0.5, 0.1, 0.1])
    row = np.array([9, 4, *[1.0] * 7])
    options = {"categorical": [0], "num_features": kept}
    exact = woe_lib.explain(model, x, row, "exact_lime", 1, **options).values[0, 0]
    sampled = lime_run(model.predict, x, row, None, 0, samples=30_000, **options)
    np.testing.assert_allclose(exact, sampled, atol=0.15)
    assert (abs(exact[0]) > 5) == (kept != 2)


@pytest.mark.parametrize("name", ["xgboost", "lightgbm", "histogram_boosting_categories"])
def test_native_categories_and_several_classes_follow_lime(name):
    member = zoo.member(name, "multiclass")
    training, model = member.training, member.model()
    trees = model.columnwise(training).ensemble

    def contrast(frame):
        logs = np.log(member.expected(frame))
        return logs[:, 2] - logs[:, 0]

    first, last = (
        woe_lib.explain(member.obj, training, training[:4], "exact_lime", 1, output=label).values
        for label in (model.classes[0], model.classes[2])
    )
    options = {"samples": 30_000, "categorical": ["plan"]}
    sampled = woe_lib.explain(contrast, training, training[:4], "lime", 4, **options).values
    np.testing.assert_allclose((last - first)[:, 0], sampled.mean(axis=1), atol=0.04)
    assert trees.nodes.category_count.any()
    assert not last[..., list(training).index("constant")].any()
