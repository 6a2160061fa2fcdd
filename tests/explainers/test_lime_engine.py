"""The parts of LIME's fast engine, each against lime or the model's own library."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.ensemble import RandomForestRegressor

import woe_lib
from support import zoo
from support.libraries import lime_run
from woe_lib.data.columns.encoding import Encoding
from woe_lib.explainers.base import Problem
from woe_lib.explainers.margins import Margins
from woe_lib.explainers.registry import build_explainer
from woe_lib.explainers.run import Run
from woe_lib.models.adapt import adapt
from woe_lib.models.predictor import Predictor
from woe_lib.spec.explainers import ExactLimeOptions, LimeOptions

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.mark.parametrize(("width", "samples"), [(3, 2), (8, 65), (9, 1000), (35, 300)])
def test_the_values_are_lime_s_to_twelve_digits(width, samples):
    x = np.random.default_rng(0).lognormal(size=(200, width))
    x[:, 0], x[:, 1] = np.maximum(x[:, 0].round(), 1), np.arange(200) % 5
    model = RandomForestRegressor(5, random_state=0).fit(x, np.sin(x.sum(axis=1)))
    runs = woe_lib.explain(model, x, x[:2], "lime", 1, samples=samples, categorical=[1])
    for row, values in zip(x[:2], runs.values[:, 0], strict=True):
        expected = lime_run(model.predict, x, row, None, runs.seeds[0], [1], samples=samples)
        np.testing.assert_allclose(values, expected, rtol=0, atol=1e-12)
    assert runs.engine == "shared_neighbourhood"


@pytest.mark.parametrize(
    ("name", "task"),
    [
        ("forest", "multiclass"),
        ("boosting_pipeline", "binary"),
        ("histogram_boosting", "regression"),
        ("lightgbm", "multiclass"),
        ("lightgbm_numbers", "binary"),
        ("catboost_numbers", "binary"),
    ],
)
def test_our_walk_of_the_trees_gives_the_library_s_predictions(name, task):
    member = zoo.member(name, task)
    problem = member.problem()
    mixed = np.random.default_rng(0).permuted(problem.training, axis=0)
    expected = member.expected(problem.predictor.encoding.decode(mixed))
    margins = Margins.read(problem)
    np.testing.assert_allclose(margins.outputs(mixed), expected, rtol=0, atol=1e-13)
    assert margins.quicker == (name != "catboost_numbers")


def test_trees_that_are_read_wrongly_are_not_used(monkeypatch):
    problem = zoo.member("forest", "regression").problem()
    model = problem.predictor.model
    read = model.columnwise(problem.training_frame)
    nodes = read.ensemble.nodes

    def misread(factor):
        ensemble = read.ensemble._replace(nodes=nodes._replace(value=nodes.value * factor))
        monkeypatch.setattr(model, "columnwise", lambda _: replace(read, ensemble=ensemble))

    misread(1 + 1e-10)
    lime, row = build_explainer(problem, LimeOptions(samples=200)), problem.training[0]
    fast = lime.fast(row[None], np.array([0]), [Run(1)])[0, 0]
    np.testing.assert_allclose(fast, lime.stock(row, 0, Run(1)), rtol=0, atol=1e-12)
    misread(1.001)
    with pytest.raises(woe_lib.InputError, match="exact_lime does not apply"):
        build_explainer(problem, ExactLimeOptions())


def test_an_infinity_counts_as_the_largest_number():
    table = zoo.features()[["age (years)", "visits"]].set_axis(["age", "visits"], axis=1)
    table["ratio"] = table.age / table.visits
    model = zoo.lgbm("regression").fit(table, np.tanh(table.ratio / 20))
    encoding = Encoding.fit(table, table)
    problem = Problem(Predictor(adapt(model), encoding), encoding.encode(table), 0)
    rows = np.array([[40, 1, np.inf], [40, 1, 45]])
    lime, exact = (
        build_explainer(problem, LimeOptions()),
        build_explainer(problem, ExactLimeOptions()),
    )
    sampled, limit = (each.fast(rows, np.array([0, 0]), [Run(1)])[:, 0] for each in (lime, exact))
    np.testing.assert_allclose(sampled[0], lime.stock(rows[0], 0, Run(1)), rtol=0, atol=1e-12)
    np.testing.assert_allclose(sampled, limit, atol=0.01)
    np.testing.assert_array_equal(*limit)
    with pytest.raises(woe_lib.InputError, match=r"ratio.* infinities"):
        build_explainer(problem, LimeOptions(discretizer="none")).validate(rows)
