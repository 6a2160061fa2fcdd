"""additive_shap against brute force. tests/environment/test_scorecards.py has the libraries."""

import joblib
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from xgboost import XGBClassifier

import woe_lib
from support.endpoints import scoring
from support.http import serving
from support.project import FEATURES, finding, loans
from support.shapley import brute_force
from woe_lib.explainers.registry import exact_methods
from woe_lib.models.adapt import adapt

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
RNG = np.random.default_rng(0)
NUMBERS = pd.DataFrame(RNG.normal(size=(300, 4)), columns=list("abcd"))
TABLE = NUMBERS.assign(d=NUMBERS.d.mask(NUMBERS.d > 1), home=RNG.choice(["own", "rent"], 300))
BAD = NUMBERS.a * NUMBERS.b * NUMBERS.c + NUMBERS.a + RNG.normal(size=300) > 0


def terms(t):
    parts = [np.sin(t.a), (t.b > 0.3) * 0.8, 0 * t.c, t.d.fillna(2) / 3, (t.home == "own") * -0.6]
    return np.column_stack(parts)


def card(t):
    return terms(t).sum(axis=1)


def paired(t):
    return card(t) + np.tanh(t.a * t.c) + (t.home == "rent") * t.b / 2


def classifier(score):
    return lambda t: np.column_stack([expit(-score(t)), expit(score(t))])


def explain(model, rows=TABLE[:4], training=TABLE, runs=1, **options):
    return woe_lib.explain(model, training, rows, "additive_shap", runs, **options)


def assert_brute_force(runs, score, training=TABLE, tolerance=1e-11):
    for run, chosen in enumerate(runs.background_rows):
        for i, values in enumerate(runs.values[:, run]):
            expected = brute_force(score, runs.rows.iloc[[i]], training.iloc[chosen])
            np.testing.assert_allclose(values, expected, atol=tolerance, rtol=0)


@pytest.mark.parametrize("engine", ["auto", "stock"])
@pytest.mark.parametrize(("score", "fast"), [(card, "single_terms"), (paired, "pair_terms")])
@pytest.mark.parametrize(
    ("link", "scale"),
    [
        (classifier, "log_odds"),
        (lambda score: score, "value"),
        (lambda score: lambda t: expit(score(t)), "log_odds"),
        (lambda score: lambda t: np.exp(score(t)), "log_value"),
    ],
)
def test_the_values_are_brute_force_s_on_the_scale_that_adds_up(link, scale, score, fast, engine):
    output = {"output": 1} if link is classifier else {}
    runs = explain(link(score), background=9, engine=engine, **output)
    assert (runs.scale, runs.engine) == (scale, fast if engine == "auto" else "stock")
    assert runs.deterministic.all()
    np.testing.assert_allclose(runs.predictions, score(TABLE[:4]), atol=1e-12)
    assert_brute_force(runs, score)


def test_each_run_has_its_own_background_and_each_row_its_own_class():
    def margins(t):
        return np.column_stack([card(t), -card(t) + t.c, -t.c])

    runs = explain(lambda t: softmax(margins(t), axis=1), runs=2, resample_background=True)
    assert not runs.deterministic.any()
    for i, label in enumerate(runs.class_labels):
        for run, chosen in enumerate(runs.background_rows):
            expected = brute_force(
                lambda t, c=label: margins(t)[:, c], TABLE[i : i + 1], TABLE.iloc[chosen]
            )
            np.testing.assert_allclose(runs.values[i, run], expected, atol=1e-11)


def test_boosted_trees_of_depth_two_are_exact_and_those_of_depth_three_refused():
    def boosted(depth):
        return GradientBoostingClassifier(n_estimators=20, max_depth=depth).fit(NUMBERS, BAD)

    model, given = boosted(2), {"rows": NUMBERS[:3], "training": NUMBERS, "output": True}
    assert_brute_force(explain(model, **given), model.decision_function, NUMBERS)
    with pytest.raises(woe_lib.InputError, match="not a sum of terms in one or two features"):
        explain(boosted(3), **given)
    single = XGBClassifier(n_estimators=20, max_depth=2, n_jobs=1).fit(NUMBERS, BAD)
    runs = explain(single, **given)
    assert_brute_force(runs, lambda t: single.predict(t, output_margin=True), NUMBERS, 1e-5)


@pytest.mark.parametrize("engine", ["auto", "stock"])
def test_terms_that_only_an_audited_row_has_are_valued_or_refused(engine):
    rows = TABLE[:3].assign(a=[0.0, 9, 0], b=[0.0, 9, 0], c=[0.0, 9, 0])

    def rare_pair(t):
        return card(t) + (t.a > 8) * (t.b > 8)

    assert_brute_force(explain(rare_pair, rows, engine=engine), rare_pair)
    with pytest.raises(woe_lib.InputError, match="terms in several features"):
        explain(rare_pair, rows, relative_to="best", engine=engine)
    with pytest.raises(woe_lib.InputError, match="not on every row a sum"):
        explain(lambda t: card(t) + (t[["a", "b", "c"]] > 8).all(axis=1), rows, engine=engine)


def test_larger_terms_that_cancel_in_the_sum_are_refused():
    def cancelling(t):
        far = (t[list("abcd")] > 8).astype(float)
        return card(t) + far.a * far.b * (far.c - far.d)

    with pytest.raises(woe_lib.InputError, match="not on every row a sum"):
        explain(cancelling, TABLE[:1].assign(a=9.0, b=9.0, c=9.0, d=9.0), engine="stock")


@pytest.mark.parametrize("engine", ["auto", "stock"])
@pytest.mark.parametrize(
    ("model", "options", "factor"),
    [
        (classifier(card), {"output": 1}, 1),
        (classifier(card), {"output": 0, "best": "highest"}, -1),
        (lambda t: 600 - 20 * card(t), {}, -20),
        (card, {"best": "lowest"}, 1),
    ],
)
def test_points_below_the_maximum(model, options, factor, engine):
    runs = explain(model, relative_to="best", engine=engine, **options)
    expected = factor * (terms(TABLE[:4]) - terms(TABLE).min(axis=0))
    np.testing.assert_allclose(runs.values[:, 0], expected, atol=1e-10)
    assert runs.background_rows is None
    with pytest.raises(woe_lib.InputError, match="terms in several features"):
        explain(paired, relative_to="best")


def test_a_linear_model_whose_probabilities_round_to_one_is_still_exact():
    model = LogisticRegression().fit(NUMBERS, BAD)
    model.coef_ *= 200
    runs = explain(model, NUMBERS[:9], NUMBERS, output=True, background=300)
    expected = model.coef_ * (NUMBERS[:9] - NUMBERS.mean())
    np.testing.assert_allclose(runs.values[:, 0], expected, atol=1e-10)


def test_the_trial_costs_a_model_that_fails_it_one_small_call():
    calls = []

    def deep(t):
        calls.append(len(t))
        return t.a * t.b * t.c

    assert exact_methods(adapt(deep), TABLE, may_call=False) == calls == []
    assert (exact_methods(adapt(deep), TABLE), calls) == ([], [128])
    assert exact_methods(adapt(paired), TABLE) == ["additive_shap"]


@pytest.mark.slow
def test_init_and_findings_offer_it(project, in_process):
    table = loans()
    columns = make_column_transformer((OneHotEncoder(), ["region"]), remainder="passthrough")
    # Behind PCA, no column comes from one feature.
    model = make_pipeline(columns, PCA(4), Ridge()).fit(table[FEATURES], table.repaid == "Yes")
    joblib.dump(model, project.folder / "m.joblib")
    ran = project.woe("init", "loans.csv", "--model", "m.joblib")
    assert ran.code == 0, ran.err
    assert "method: additive_shap" in (project.folder / "audit.yaml").read_text()
    explainers = {
        "noisy": {"method": "kernel_shap", "samples": 3},
        "letters": {"method": "additive_shap", "relative_to": "best"},
    }
    audit = project.audit(model={"path": "m.joblib"}, explainers=explainers, rows=10)
    advice = [each["next_step"] for each in audit["findings"] if each["explainer"] == "noisy"]
    assert "method: additive_shap" in " ".join(filter(None, advice))
    assert (project.values(audit, "letters")[1] <= 1e-12).all()
    assert finding(audit, "reasons_matter", "letters")["status"] == "skipped"


@pytest.mark.slow
def test_an_endpoint_is_explained(project, in_process):
    def points(t):
        return 600.5 + t.income // 5 - t.debt * (t.region == "west")

    with serving(scoring(points)) as server:
        model = {"url": f"{server.url}/invocations"}
        project.audit(model=model, explainers={"shap": {"method": "additive_shap"}})
    assert project.sql("select engine, scale from explainers group by all") == [
        ("pair_terms", "value")
    ]


def test_a_bare_probability_must_say_which_end_is_best():
    with pytest.raises(woe_lib.InputError, match="Add `best: lowest`"):
        explain(lambda t: 1 / (1 + np.exp(card(t))), relative_to="best")
