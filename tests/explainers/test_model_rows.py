"""The forecast of rows sent to a model, against a model that counts them."""

import numpy as np
import pandas as pd
import pytest

from woe_lib.data.columns.encoding import Encoding
from woe_lib.explainers.base import Problem
from woe_lib.explainers.model_rows import model_rows
from woe_lib.explainers.registry import build_explainer
from woe_lib.explainers.repeat import choose_engine, repeat
from woe_lib.explainers.run import plan_runs
from woe_lib.models.adapt import adapt
from woe_lib.models.predictor import Predictor
from woe_lib.spec.explainers import METHODS


@pytest.mark.parametrize(
    ("method", "keys"),
    [
        ("lime", {"samples": 300}),
        ("lime", {"samples": 300, "engine": "stock"}),
        ("kernel_shap", {"background": 10}),
        ("kernel_shap", {"background": 10, "engine": "stock"}),
        ("kernel_shap", {"background": 10, "samples": 40}),
        ("kernel_shap", {"background": 10, "samples": 8}),
        ("kernel_shap", {"background": 10, "resample_background": True}),
        ("permutation_shap", {"background": 10, "samples": 60}),
    ],
    ids=str,
)
def test_the_forecast_is_an_upper_bound_and_not_far_off(method, keys):
    draw, asked = np.random.default_rng(0), []
    table = pd.DataFrame(draw.normal(size=(300, 7))).add_prefix("x")
    table[["x0", "x1"]] = table[["x0", "x1"]] > 0

    def predict(frame):
        asked.append(len(frame))
        return np.tanh(frame.to_numpy(float).sum(axis=1))

    encoding = Encoding.fit(table, table)
    problem = Problem(Predictor(adapt(predict), encoding), encoding.encode(table), 0)
    options = METHODS[method](**keys)
    explainer, runs = build_explainer(problem, options), plan_runs(options, 0, range(6))
    rows, outputs = problem.training[:8], np.zeros(8, dtype=int)
    forecast = model_rows(explainer, rows, runs)
    assert asked == []
    repeat(explainer, choose_engine(explainer, rows, outputs, runs)[0], rows, outputs, runs)
    assert sum(asked) <= forecast <= 3 * sum(asked)
