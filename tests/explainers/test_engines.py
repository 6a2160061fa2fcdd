"""Every engine against its library's own call, on awkward data."""

from dataclasses import dataclass
from itertools import combinations
from math import factorial

import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostClassifier, CatBoostRegressor
from hypothesis import given, settings
from hypothesis import strategies as st
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn import ensemble, linear_model, tree
from xgboost import XGBClassifier, XGBRegressor

import woe_lib
from support import zoo
from support.libraries import kernel_run, lime_run, permutation_run
from woe_lib.explainers.engines.coalitions import Coalitions
from woe_lib.explainers.engines.terms import sum_terms
from woe_lib.explainers.kernel_shap import KernelShap
from woe_lib.explainers.run import Run
from woe_lib.spec.explainers import KernelShapOptions

pytestmark = pytest.mark.filterwarnings("ignore")

SMALL = {"n_estimators": 6, "random_state": 0}
MODELS = {
    "tree": (tree.DecisionTreeClassifier, tree.DecisionTreeRegressor, {"random_state": 0}),
    "forest": (ensemble.RandomForestClassifier, ensemble.RandomForestRegressor, SMALL),
    "boosting": (ensemble.GradientBoostingClassifier, ensemble.GradientBoostingRegressor, SMALL),
    "histogram": (
        ensemble.HistGradientBoostingClassifier,
        ensemble.HistGradientBoostingRegressor,
        {"max_iter": 6},
    ),
    "xgboost": (XGBClassifier, XGBRegressor, {**SMALL, "n_jobs": 1}),
    "lightgbm": (LGBMClassifier, LGBMRegressor, {**SMALL, "n_jobs": 1, "verbose": -1}),
    "catboost": (
        CatBoostClassifier,
        CatBoostRegressor,
        {**SMALL, "depth": 4, "thread_count": 1, "verbose": 0, "allow_writing_files": False},
    ),
    "linear": (linear_model.LogisticRegression, linear_model.LinearRegression, {}),
}
TAKES_GAPS = {"tree", "forest", "histogram", "xgboost", "lightgbm", "catboost"}


@dataclass
class Case:
    """Column 0 holds halves, so that rows sit on thresholds. 1 is a category and 2 is constant."""

    kind: str
    classes: int
    width: int
    seed: int
    gaps: bool = False

    def __post_init__(self):
        rng = np.random.default_rng(self.seed)
        x = rng.normal(size=(160, self.width))
        x[:, 0], x[:, 1], x[:, 2] = rng.integers(-3, 4, 160), rng.integers(0, 3, 160), 0
        signal = x @ rng.normal(size=self.width) + x[:, 0] * x[:, 3]
        edges = np.quantile(signal, np.linspace(0, 1, self.classes + 1)[1:-1])
        y = np.digitize(signal, edges) if self.classes > 1 else signal * 1000
        self.rows = x[:2].copy()
        self.rows[:, 0] = [0.5, 1]
        if self.gaps and self.kind in TAKES_GAPS:
            x[rng.random(160) < 0.2, 3] = np.nan
            self.rows[0, 3] = np.nan
        classifier, regressor, params = MODELS[self.kind]
        self.model = (classifier if self.classes > 1 else regressor)(**params).fit(x, y)
        self.predict = self.model.predict_proba if self.classes > 1 else self.model.predict
        self.training = x

    def explain(self, method, model=None, **options):
        given = self.model if model is None else model
        return woe_lib.explain(
            given, self.training, self.rows, method, 2, self.seed, categorical=[1], **options
        )

    def check(self, runs, library_call):
        relative = 1e-5 if self.kind == "xgboost" else 1e-9
        tolerance = relative * np.abs(self.predict(self.training)).max()
        for i, row in enumerate(self.rows):
            for j, seed in enumerate(runs.seeds):
                pool = self.training[runs.background_rows[j]] if runs.background_rows else None
                expected = library_call(pool, row, runs.class_labels[i], seed)
                np.testing.assert_allclose(runs.values[i, j], expected, rtol=0, atol=tolerance)


def cases(kinds, widths, gaps=True):
    return st.builds(
        Case,
        st.sampled_from(sorted(kinds)),
        st.integers(1, 3),
        st.sampled_from(widths),
        st.integers(0, 1000),
        st.booleans() if gaps else st.just(False),
    )


@settings(max_examples=40)
@given(
    cases({"forest", "linear", "boosting"}, [4, 9, 12, 23], gaps=False),
    st.sampled_from(["quartile", "decile", "none"]),
    st.sampled_from([None, 2, 3, 7, 10]),
    st.sampled_from([0.25, 1, 3]),
    st.sampled_from(["auto", "auto", "stock"]),
)
def test_lime_equals_the_library(case, discretizer, kept, factor, engine):
    options = {
        "samples": 400,
        "discretizer": discretizer,
        "num_features": kept,
        "kernel_width_factor": factor,
    }
    runs = case.explain("lime", engine=engine, **options)
    assert runs.engine == ("stock" if engine == "stock" else "shared_neighbourhood")
    case.check(runs, lambda _, *run: lime_run(case.predict, case.training, *run, [1, 2], **options))


def test_lime_around_the_row_goes_to_the_library():
    case = Case("forest", 2, 5, 0)
    options = {"samples": 300, "discretizer": "none", "sample_around_instance": True}
    runs = case.explain("lime", **options)
    assert runs.engine == "stock"
    case.check(runs, lambda _, *run: lime_run(case.predict, case.training, *run, [1, 2], **options))


@settings(max_examples=10)
@given(cases(TAKES_GAPS, [5, 11]))
def test_lime_with_gaps_equals_the_library_given_our_bins(case):
    fast, stock = (case.explain("lime", samples=300, engine=e).values for e in ("auto", "stock"))
    np.testing.assert_allclose(fast, stock, atol=1e-9 * np.abs(case.predict(case.training)).max())


def test_lime_gives_gaps_a_bin_and_sends_them_to_the_model():
    training = np.random.default_rng(0).normal(size=(400, 3))
    training[:120, 1] = np.nan

    def missing_flag(x):
        return np.isnan(x[:, 1]) * 1.0

    weights = woe_lib.explain(missing_flag, training, training[:1], runs=1).values[0, 0]
    np.testing.assert_allclose(weights, [0, 1, 0], atol=0.01)


@pytest.mark.parametrize("kind", MODELS)
@settings(max_examples=7)
@given(st.data(), st.sampled_from([None, 151, 400]), st.sampled_from([1, 7, 70]), st.booleans())
def test_kernel_shap_equals_the_library(kind, data, samples, background, resample):
    case = data.draw(cases({kind}, [4, 8, 13, 27] if samples else [4, 13]))
    runs = case.explain(
        "kernel_shap", samples=samples, background=background, resample_background=resample
    )
    assert runs.engine == ("linear_coalitions" if kind == "linear" else "tree_coalitions")
    case.check(runs, lambda *run: kernel_run(case.predict, *run, samples))


@pytest.mark.parametrize("players", [3, 9, 20, 40, 63, 70])
def test_terms_sum_as_they_do_one_by_one(players):
    rng = np.random.default_rng(players)
    # Some players are in many terms, as in trees. They are spread over the whole word.
    chances = rng.permutation(0.6 / (1 + np.arange(players) / 3))
    asked, inside = rng.random((700, players)) < chances, rng.random((700, players)) < 0.5
    masks, amounts = rng.random((5000, players)) < 0.5, rng.normal(size=700)

    def words(flags):
        padded = np.pad(flags, ((0, 0), (0, -players % 64)))
        return np.packbits(padded, axis=1, bitorder="little").view("<i8")

    coalitions, (positions,) = Coalitions.merge([masks])
    conditions = np.hstack([words(asked & inside), words(asked & ~inside)])
    missed = (1.0 - masks) @ (asked & inside).T + (1.0 * masks) @ (asked & ~inside).T
    values = sum_terms(conditions, amounts, coalitions, 2.0)[positions]
    np.testing.assert_allclose(values, 2 + (missed == 0) @ amounts, atol=1e-11)


@pytest.mark.parametrize("as_function", [False, True])
def test_kernel_shap_past_64_features(as_function):
    case = Case("forest", 2, 70, 1)
    model = (lambda x: case.predict(x)) if as_function else None
    runs = case.explain("kernel_shap", model, samples=600, background=4)
    assert runs.engine == ("shared_coalitions" if as_function else "tree_coalitions")
    case.check(runs, lambda *run: kernel_run(case.predict, *run, 600))


@pytest.mark.parametrize(
    ("kind", "classes", "l1_reg"),
    [
        ("forest", 3, "num_features(10)"),
        ("linear", 2, "num_features(3)"),
        ("boosting", 1, "aic"),
        ("forest", 3, "bic"),
        ("linear", 2, 0.001),
    ],
)
def test_kernel_shap_selects_as_the_library_does(kind, classes, l1_reg):
    case = Case(kind, classes, 15, 2)
    runs = case.explain("kernel_shap", samples=500, background=8, l1_reg=l1_reg)
    case.check(runs, lambda *run: kernel_run(case.predict, *run, 500, l1_reg))


def test_kernel_shap_with_too_few_samples_to_solve_is_the_librarys_answer():
    case = Case("linear", 1, 14, 3)
    runs = case.explain("kernel_shap", samples=8, background=5, engine="stock")
    assert np.array_equal(case.explain("kernel_shap", samples=8, background=5).values, runs.values)


def test_exhaustive_kernel_shap_is_the_shapley_value_computed_once():
    case = Case("forest", 1, 6, 4)
    runs = case.explain("kernel_shap", background=9)
    background, row = case.training[runs.background_rows[0]], case.rows[0]

    def value(coalition):
        return case.predict(np.where(np.isin(range(6), coalition), row, background)).mean()

    def shapley(j):
        others = [k for k in range(6) if k != j]
        return sum(
            factorial(n) * factorial(5 - n) / factorial(6) * (value([*s, j]) - value(s))
            for n in range(6)
            for s in combinations(others, n)
        )

    np.testing.assert_allclose(runs.values[0, 1], [shapley(j) for j in range(6)], atol=1e-7)
    assert runs.deterministic.all()
    assert not case.explain("kernel_shap", samples=20).deterministic.any()
    assert not case.explain("kernel_shap", resample_background=True).deterministic.any()


@pytest.mark.parametrize(("weight", "found"), [(1, {"x1": 4}), (0, {})])
def test_a_column_of_dates_that_shap_takes_for_constant_is_a_finding(weight, found):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x0": rng.normal(size=50), "x1": 20240301 + rng.integers(0, 31, 50)})
    member = zoo.Member(lambda f: f["x0"] + weight * (f["x1"] - 20240316), frame, None, None)
    method = KernelShap(member.problem(), KernelShapOptions(method="kernel_shap"))
    rows, outputs = method.problem.training[:4], np.zeros(4, dtype=int)
    assert not method.fast(rows, outputs, [Run(0)])[:, 0, 1].any()
    (check,) = method.row_checks(rows, outputs)
    assert check.features == found
    assert [f.code for f in check.findings()] == ["shap_close_values"] * weight


def test_no_mixed_row_reaches_the_model_twice():
    training, seen = np.random.default_rng(0).normal(size=(30, 13)), []

    def model(x):
        if len(x) > 100:
            seen.append(x.copy())
        return x.sum(axis=1)

    problem = zoo.Member(model, pd.DataFrame(training[1:]).add_prefix("x"), None, None).problem()
    method = KernelShap(problem, KernelShapOptions(method="kernel_shap", background=3))
    method.fast(training[:1], np.zeros(1, dtype=int), [Run(seed) for seed in range(20)])
    asked = np.concatenate(seen)
    assert len(np.unique(asked, axis=0)) == len(asked) <= 3 * 2**13


@settings(max_examples=20)
@given(cases(MODELS, [4, 9, 25]), st.sampled_from([51, 200]), st.sampled_from(["auto", "stock"]))
def test_permutation_shap_equals_the_library(case, samples, engine):
    runs = case.explain("permutation_shap", samples=samples, background=6, engine=engine)
    case.check(runs, lambda *run: permutation_run(case.predict, *run, samples))


def test_permutation_shap_on_a_row_nearly_equal_to_a_background_row():
    case = Case("linear", 1, 5, 5)
    case.rows[:, 3] = case.training[5, 3] * (1 + 5e-6)
    runs = case.explain("permutation_shap", background=160)
    case.check(runs, lambda *run: permutation_run(case.predict, *run))


@pytest.mark.parametrize("method", ["lime", "kernel_shap", "permutation_shap", "tree_shap"])
def test_a_run_depends_on_neither_the_other_rows_nor_the_number_of_runs(method):
    case = Case("forest", 2, 14, 6)
    many = woe_lib.explain(case.model, case.training, case.training[:5], method, runs=4)
    few = woe_lib.explain(case.model, case.training, case.training[3:4], method, runs=2)
    assert few.seeds == many.seeds[:2]
    np.testing.assert_allclose(few.values[0], many.values[3, :2], rtol=0, atol=1e-13)


def test_the_global_generator_is_left_as_it_was():
    case = Case("linear", 2, 14, 7)
    np.random.seed(1)
    expected = np.random.RandomState(1).random()
    case.explain("kernel_shap", engine="stock", samples=100, background=2)
    assert np.random.random() == expected
