"""A reasoner against `explain` and `weigh`, and as a service would use it."""

import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.linear_model import LinearRegression

import woe_lib
from support import zoo
from woe_lib.explainers.margins import Margins
from woe_lib.explainers.setup import parse_method, prepare_problem

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
GROUPS = {"usage": ["visits", "active"]}


def new_rows():
    rows = zoo.features(12, seed=1).set_axis(list("abcdefghijkl"))
    rows.loc["b", "home town"], rows.loc["c", "plan"], rows.loc["d", "constant"] = "Hull", 40, 8
    return rows


@pytest.mark.parametrize(
    ("name", "task", "method", "options"),
    [
        ("forest_pipeline", "multiclass", "exact_lime", {}),
        ("xgboost", "binary", "tree_shap", {"output": 1}),
        ("linear_pipeline", "binary", "linear_shap", {"output": "Yes"}),
        ("forest_pipeline", "binary", "kernel_shap", {"background": 3}),
        ("function", "binary", "lime", {"samples": 200, "seed": 3}),
    ],
)
def test_the_reasons_are_those_of_an_audit_s_first_run(name, task, method, options):
    member, rows = zoo.member(name, task), new_rows()
    selection = {"top_k": 3, "groups": GROUPS, "sign": "absolute"}
    if "output" in options:
        selection["sign"] = "positive"
    give = woe_lib.reasoner(member.obj, member.training, method, **selection, **options)
    reasons = give(rows)

    runs = woe_lib.explain(member.obj, member.training, rows, method, 1, **options)
    values = pd.DataFrame(runs.values[:, 0], columns=runs.features, index=rows.index)
    values["usage"] = values.pop("visits") + values.pop("active")
    sizes = values.abs() if selection["sign"] == "absolute" else values.clip(lower=0)
    audited = woe_lib.weigh(runs, **selection)["mean_set"]
    assert list(reasons) == ["reason_1", "reason_2", "reason_3", "margin"]
    for (label, size), mean_set in zip(sizes.iterrows(), audited, strict=True):
        order = size.sort_values(ascending=False) / size.sum()
        given = reasons.loc[label].iloc[:3].dropna().tolist()
        assert set(given) == set(mean_set)
        np.testing.assert_allclose(order[given], order[: len(given)], atol=1e-12)
        if given:
            gap = order.iloc[len(given) - 1] - order.iloc[len(given)]
            assert reasons.margin[label] == pytest.approx(gap, abs=1e-9)
    assert give.engine == runs.engine != "stock"


def test_a_row_s_reasons_depend_on_no_other_row_or_thread():
    member, rows = zoo.member("forest_pipeline"), new_rows()
    give = woe_lib.reasoner(member.obj, member.training, "exact_lime")
    with ThreadPoolExecutor(3) as pool:
        singly = pd.concat(pool.map(give, rows.to_dict("records")))
    pd.testing.assert_frame_equal(singly.set_axis(rows.index), give(rows.assign(extra=1)))


@pytest.mark.parametrize("method", ["tree_shap", "exact_lime"])
def test_one_row_in_any_form_gets_the_reasons_that_it_gets_in_a_table(method):
    rng = np.random.default_rng(0)
    training = pd.DataFrame(
        {
            "single": rng.normal(size=300).astype(np.float32),
            "gappy": np.where(rng.random(300) < 0.2, np.nan, rng.normal(size=300)),
            "count": rng.integers(0, 9, 300),
            "pair": rng.choice([3, 7], 300),
            "flag": rng.random(300) < 0.5,
        }
    )
    model = zoo.lgbm("regression").fit(training, training.fillna(2).sum(axis=1).astype(float))
    give, rows = woe_lib.reasoner(model, training, method), training[:8].copy()
    rows.loc[1, "pair"], rows.loc[2, "single"] = 5, np.nan
    expected = give(rows)
    assert expected.dtypes.tolist() == [*[pd.StringDtype("python")] * 4, np.float64]
    for at, record in enumerate(rows.to_dict("records")):
        cells = np.array(list(record.values()), dtype=object)
        for row in (record, dict(reversed(record.items())), cells, rows.iloc[at], rows[at:][:1]):
            pd.testing.assert_frame_equal(give(row).set_axis([at]), expected[at:][:1])
    problem, _ = prepare_problem(model, training, rows, None, 0, parse_method(method, {}))
    margins, drawn = Margins.read(problem), problem.training + np.array([1e-9, 0, 0.5, 0, 0])
    through_a_frame = margins.columnwise.transform(problem.predictor.encoding.decode(drawn))
    np.testing.assert_array_equal(margins.columns(drawn), through_a_frame)


def test_changing_a_result_changes_no_later_one():
    x = np.random.default_rng(0).normal(size=(50, 5))
    give = woe_lib.reasoner(LinearRegression().fit(x, x @ [1, 3, -1, 2, 4]), x, "linear_shap")
    first = give(x[0])
    expected = first.copy(deep=True).set_axis(list(first), axis=1)
    first.loc[0], first.columns.name = ["a", "b", "c", "d", 9.0], "changed"
    pd.testing.assert_frame_equal(give(x[0]), expected)


def test_a_pickle_works_in_a_process_without_prefect_or_great_expectations(tmp_path):
    member, rows = zoo.member("forest_pipeline"), new_rows()
    give = woe_lib.reasoner(member.obj, member.training, "exact_lime")
    (tmp_path / "saved").write_bytes(pickle.dumps((give, rows, give(rows))))
    service = """
import pathlib, pickle, sys
from woe_lib import reasoner
give, rows, expected = pickle.loads(pathlib.Path("saved").read_bytes())
print(give(rows).equals(expected), {"prefect", "great_expectations"} & set(sys.modules))
"""
    command = [sys.executable, "-c", service]
    ran = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert ran.stdout == "True set()\n", ran.stderr


def test_places_past_the_last_reason_are_empty():
    x = np.random.default_rng(0).normal(size=(50, 4))
    model = LinearRegression().fit(x, x @ [1, 3, -1, -1])
    give = woe_lib.reasoner(model, x, "linear_shap", top_k=3, sign="positive")
    reasons = give(x.mean(axis=0) + np.array([[1, 1, 1, 1], [-1, -1, 1, 1]]))
    assert reasons.iloc[:, :3].fillna("").to_numpy().tolist() == [["x1", "x0", ""], ["", "", ""]]
    np.testing.assert_allclose(reasons.margin, [0.25, np.nan])


def test_rows_that_the_model_cannot_score_get_no_reasons():
    training = pd.DataFrame(np.random.default_rng(0).normal(size=(50, 3)), columns=list("abc"))
    model = GradientBoostingRegressor(n_estimators=3).fit(training, training.a)
    give = woe_lib.reasoner(model, training, "exact_lime", top_k=2)
    for row, message in [
        ({"a": np.nan, "b": 0, "c": 0}, "model failed to predict"),
        ({"a": "high", "b": 0, "c": 0}, 'text in "a"'),
        ({"a": 0, "b": 0}, "lacks the model's input"),
    ]:
        with pytest.raises(woe_lib.InputError, match=message):
            give(row)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sign": "positive"}, "sign needs one fixed class"),
        ({"output": "Maybe"}, "not one of the model's classes"),
        ({"vary": {"input": 0.02}}, "vary is for audits"),
        ({"groups": {"g": ["visit"]}}, 'Did you mean "visits"'),
    ],
)
def test_bad_options_are_refused_when_it_is_prepared(options, message):
    member = zoo.member("linear_pipeline")
    with pytest.raises(woe_lib.InputError, match=message):
        woe_lib.reasoner(member.obj, member.training, "linear_shap", **options)
