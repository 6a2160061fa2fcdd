"""Reasons in a Pipeline's engineered columns, held to shap on the engineered frame."""

import pickle
import sys

import joblib
import numpy as np
import pandas as pd
import pytest
import shap
from lightgbm import LGBMClassifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

import woe_lib
from support.project import LOCAL, finding, loans
from woe_lib import InputError
from woe_lib.flows.web.on_demand import explain_row
from woe_lib.models.refit import refit
from woe_lib.store.gate import _no_worse
from woe_lib.store.layout import Store
from woe_lib.store.stored_audit import StoredAudit
from woe_lib.tasks.execution.pool import Pool

TABLE = loans(400)
RAW = ["income", "debt", "age", "region", "noise"]
X, Y = TABLE[RAW], (TABLE.repaid == "No").astype(int)
MADE = ["burden", "per_year", "west", "noise", "age"]
LETTER = ["reason_1", "reason_2"]
CUT = {"top_k": 2, "sign": "positive"}
RATIOS = """
def ratios(raw):
    made = {
        "burden": raw["debt"] / raw["income"],
        "per_year": raw["income"] / raw["age"],
        "west": (raw["region"] == "west").astype(int),
    }
    return raw.assign(**made)[[*made, "noise", "age"]]
"""
exec(RATIOS, own := {"__name__": __name__})
ratios = own["ratios"]


def booster():
    return LGBMClassifier(n_estimators=15, num_leaves=6, n_jobs=1, verbose=-1)


def behind(last, front=ratios):
    return Pipeline([("ratios", FunctionTransformer(front)), ("last", last)])


def by_shap(trees, rows):
    return shap.TreeExplainer(trees.booster_).shap_values(ratios(rows))


MODEL = behind(booster()).fit(X, Y)
pytestmark = pytest.mark.filterwarnings("ignore:LightGBM binary classifier")


def explained(model=MODEL, method="tree_shap", runs=1, rows=X[:6], **options):
    options = {"features_from": "last", "output": 1} | options
    return woe_lib.explain(model, X, rows, method, runs, **options)


@pytest.mark.parametrize(
    "model",
    [
        MODEL,
        CalibratedClassifierCV(FrozenEstimator(MODEL)).fit(X, Y),
        Pipeline(
            [
                MODEL.steps[0],
                ("last", CalibratedClassifierCV(FrozenEstimator(MODEL[-1])).fit(ratios(X), Y)),
            ]
        ),
    ],
)
def test_the_values_are_shap_s_on_the_engineered_frame(model):
    runs = explained(model)
    assert runs.features == MADE
    np.testing.assert_allclose(runs.values[:, 0], by_shap(MODEL[-1], X[:6]), atol=1e-9)
    np.testing.assert_array_equal(runs.to_shap().data, ratios(X[:6]))


def test_nudges_and_the_background_s_condition_start_from_the_raw_columns():
    runs = explained(runs=3, vary={"input": 0.2, "columns": ["debt"]})
    for run in range(3):
        seen = runs.inputs(run)
        assert seen.drop(columns="debt").equals(X[:6].drop(columns="debt"))
        np.testing.assert_allclose(runs.values[:, run], by_shap(MODEL[-1], seen), atol=1e-9)
    rich = explained(background=20, background_where="income > 55")
    assert (X.income[rich.background_rows[0]] > 55).all()


def test_a_nudge_that_reaches_no_feature_tests_nothing():
    model = behind(booster(), lambda raw: ratios(raw).drop(columns="noise")).fit(X, Y)
    runs = explained(model, runs=3, vary={"input": 0.2, "columns": ["noise"]})
    assert runs.first_varied.tolist() == [3] * 6


def test_a_refit_is_explained_behind_its_own_earlier_steps():
    scaled = make_pipeline(FunctionTransformer(ratios), StandardScaler()).set_output(
        transform="pandas"
    )
    model = Pipeline([("front", scaled), ("last", booster())]).fit(X, Y)
    runs = explained(model, runs=2, vary={"model": "bootstrap"}, target=Y)
    for run, seed in enumerate(runs.seeds):
        again = refit(model, X, Y, seed, True)
        own = again[-1].predict(again[0].transform(X[:6]), pred_contrib=True)[:, :-1]
        np.testing.assert_allclose(runs.values[:, run], own, atol=1e-9)
    inside = explained(model, features_from="front__standardscaler")
    np.testing.assert_allclose(inside.values, explained(model).values, atol=1e-9)


def test_a_category_that_the_steps_never_made_in_training():
    def banded(raw):
        return ratios(raw).assign(band=(raw["age"] // 40).map("band {}".format))

    encode = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["band"]), remainder=StandardScaler()
    )
    model = behind(make_pipeline(encode, LogisticRegression()), banded).fit(X, Y)
    rows = X[:3].assign(age=[30, 90, 130])
    runs = explained(model, "linear_shap", rows=rows)
    total = model.decision_function(rows) - model.decision_function(X).mean()
    np.testing.assert_allclose(runs.values[:, 0].sum(axis=1), total, atol=1e-9)


def test_a_reasoner_takes_raw_rows_and_words_engineered_reasons():
    sheet = pd.DataFrame({"code": [*MADE, "HIGH"], "feature": [*MADE, "burden"]})
    sheet["direction"] = [None] * 5 + ["high"]
    given = woe_lib.reasoner(
        MODEL, X, "tree_shap", output=1, features_from="last", reasons=sheet, **CUT
    )
    rows = X[MODEL.predict(X) == 1]
    found = pickle.loads(pickle.dumps(given))(rows)
    assert found.reason_1.tolist() == [MADE[j] for j in by_shap(MODEL[-1], rows).argmax(axis=1)]
    assert set(found.code_1[found.reason_1 == "burden"]) == {"HIGH"}


def test_weigh_excludes_what_is_made_from_a_raw_column():
    runs = explained(rows=X[:40], runs=2)
    assert runs.made_from["age"] == ["per_year", "age"]
    assert woe_lib.weigh(runs, ["debt"], match="excludes", top_k=1).attrs["result"] == "fail"


def test_refusals():
    with pytest.raises(InputError, match=r'no step of the model. Name one of "ratios", "last"'):
        explained(features_from="lats")
    with pytest.raises(InputError, match="has no steps"):
        explained(lambda rows: rows["debt"])
    with pytest.raises(InputError, match=r"set `model\.features_from: last`"):
        explained(features_from=None)
    with pytest.raises(InputError, match="have no names"):
        explained(behind(booster(), lambda raw: ratios(raw).to_numpy()).fit(X, Y))
    folds = Pipeline([*MODEL.steps[:1], ("scale", StandardScaler()), ("last", booster())])
    with pytest.raises(InputError, match="folds each fitted the earlier steps"):
        explained(CalibratedClassifierCV(folds, cv=2).fit(X, Y))


@pytest.fixture
def lender(project, in_process, blank_reports, monkeypatch):
    """A project with the model, and a month whose letters come from shap."""
    (project.folder / "engineered.py").write_text(RATIOS)
    monkeypatch.syspath_prepend(project.folder)
    monkeypatch.delitem(sys.modules, "engineered", raising=False)
    model = behind(booster(), __import__("engineered").ratios).fit(X, Y)
    joblib.dump(model, project.folder / "m.joblib")
    month = loans(120, seed=1).drop(columns="repaid")
    month["score"] = model.predict_proba(month[RAW])[:, 1]
    values = by_shap(model[-1], month)
    worst = np.argsort(-values)[:, :2]
    told = (np.take_along_axis(values, worst, axis=1) > 0) & (month[["score"]].to_numpy() > 0.5)
    month[LETTER] = np.where(told, np.array(MADE)[worst], None)
    project.save(TABLE)
    project.save(month, "month.csv")
    project.month = month.set_index("id")
    return project


def spec(**changes):
    return {
        "data": {
            "audit": "month.csv",
            "score": "score",
            "where": "prediction > 0.5 and income > 0",
        },
        "model": {"path": "m.joblib", "features_from": "last"},
        "output": 1,
        "cutoff": 0.5,
        "runs": 2,
        "explainers": {"shap": {"method": "tree_shap"}},
        "hypotheses": {"letters": {"reference": {"columns": LETTER}} | CUT},
    } | changes


def assert_shap_s(project, audit):
    ids, values = project.values(audit, "shap")
    expected = pd.DataFrame(by_shap(MODEL[-1], project.month.loc[ids]), columns=MADE)
    np.testing.assert_allclose(values[:, 0], expected[sorted(MADE)], atol=1e-9)
    return ids


@pytest.mark.slow
def test_an_audit_its_pages_and_woe_reasons(lender):
    audit = lender.audit(**spec())
    for code in ("issued_reasons", "production_score"):
        assert finding(audit, code)["status"] == "pass"
    other = lender.month.index.difference(assert_shap_s(lender, audit))[0]
    store = Store.open(lender.store)
    page = explain_row(store, store.folder(audit["audit_id"]), other, Pool(1))
    own = dict(zip(MADE, by_shap(MODEL[-1], lender.month.loc[[other]])[0], strict=True))
    assert page.explanations[0].contributions == pytest.approx(own, abs=1e-6)
    assert set(page.values) == {*MADE, *RAW}
    assert lender.woe("reasons", "audit.yaml", "--out", "out.csv", "--workers", 1).code == 0
    given = pd.read_csv(lender.folder / "out.csv", dtype=str, index_col="id")
    assert given.reason_1.equals(lender.month.reason_1.dropna().astype("str"))


@pytest.mark.parametrize(
    ("prohibited", "groups"), [("debt", {}), ("who", {"who": ["age", "west"]})]
)
def test_a_prohibited_raw_column_prohibits_what_it_goes_into(lender, prohibited, groups):
    permitted = {"reference": [prohibited], "match": "excludes"} | CUT
    stated = spec(hypotheses={"permitted": permitted})
    stated["data"]["groups"] = groups
    found = finding(lender.audit(**stated), "prohibited_reasons")
    assert found["status"] == "fail"
    assert ('"age" goes into "per_year"' if groups else '"debt" goes into "burden"') in found[
        "message"
    ]
    assert "cannot use" not in found["message"].replace('cannot use "west"', "")


def test_a_raw_column_that_matters_in_one_row_alone_is_found():
    def rare(raw):
        odd = (raw["noise"] == X.noise[5]) & (raw["debt"] == X.debt[5])
        return ratios(raw).assign(west=np.where(odd, raw["age"], 0))

    assert "west" in explained(behind(booster(), rare).fit(X, Y)).made_from["age"]


@pytest.mark.parametrize(
    ("last", "options", "written"),
    [
        (booster(), [], True),
        (booster(), ["--method=kernel_shap"], False),
        # It is additive in the raw columns too, so only the letters decide.
        (LogisticRegression(), [], False),
        (LogisticRegression(), ["--audit=month.csv"], True),
    ],
)
def test_init_writes_the_key_where_it_is_needed(lender, last, options, written):
    joblib.dump(
        behind(last, sys.modules["engineered"].ratios).fit(X, Y), lender.folder / "m.joblib"
    )
    assert lender.woe("init", "loans.csv", "--model=m.joblib", *options).code == 0
    assert ("features_from: last" in (lender.folder / "audit.yaml").read_text()) == written


def test_init_does_not_take_components_for_reasons(project):
    numbers = X.drop(columns="region")
    joblib.dump(make_pipeline(PCA(3), booster()).fit(numbers, Y), project.folder / "m.joblib")
    assert project.woe("init", "loans.csv", "--model=m.joblib").code == 0
    assert "features_from" not in (project.folder / "audit.yaml").read_text()


@pytest.mark.slow
def test_assess_replay_and_erasure(lender):
    result = woe_lib.assess(MODEL, X, features_from="last", rows=10, runs=3)
    assert set(result.sql("select feature from attributions").feature) == set(MADE)
    audit = lender.audit(**spec())
    person = assert_shap_s(lender, audit)[0]
    assert lender.woe("erase", person, "--by", "Ann", "--yes").code == 0
    burden = ratios(lender.month).burden[person]
    files = [*lender.store.rglob("*engineered_rows.arrow")]
    assert files and not any(burden in pd.read_feather(each).burden.to_numpy() for each in files)
    assert lender.woe("replay", audit["audit_id"], "--workers", 1).code == 0


@pytest.mark.slow
def test_a_model_in_its_own_environment(lender):
    model = {"path": "m.joblib", "features_from": "last", "environment": sys.executable}
    refits = {"method": "tree_shap", "vary": {"model": "bootstrap"}}
    audit = lender.audit(
        **spec(model=model, explainers={"shap": {"method": "tree_shap"}, "refit": refits})
    )
    assert_shap_s(lender, audit)
    assert (found := finding(audit, "refit_recipe", "refit"))["status"] == "pass", found["message"]


@pytest.mark.slow
def test_a_challenger_gives_its_reasons_from_the_same_step(lender):
    other = {"method": "tree_shap", "model": {"path": "m.joblib"}}
    assert_shap_s(lender, lender.audit(**spec(explainers={"shap": other})))
    other["model"]["features_from"] = "ratios"
    ran = lender.woe("audit", lender.spec(**spec(explainers={"shap": other})), *LOCAL)
    assert "cannot be compared" in ran.err


@pytest.mark.slow
def test_sampling_methods_logged_runs_importances_and_drift(lender):
    month = lender.month[lender.month.score > 0.5]
    logged = pd.DataFrame(by_shap(MODEL[-1], month), columns=MADE).assign(row_id=month.index, run=0)
    lender.save(logged, "logged.csv")
    stated = spec(
        rows=4,
        explainers={
            "shap": {"method": "tree_shap"},
            "lime": {"method": "lime", "samples": 200},
            "kernel": {"method": "kernel_shap", "background": 5},
            "logged": {"method": "imported", "path": "logged.csv"},
        },
        hypotheses={"global": {"reference": "model", "top_k": 2}},
    )
    first, second = lender.audit(**stated), lender.audit(**stated, seed=1)
    np.testing.assert_allclose(
        *(lender.values(first, n)[1][:, 0] for n in ("shap", "logged")), atol=1e-9
    )
    assert {name for (name,) in lender.sql("select feature from attributions")} == set(MADE)
    assert finding(second, "drift", "shap")


@pytest.mark.slow
def test_an_exception_for_one_raw_column_does_not_cover_another(lender):
    def gate(column):
        month = lender.month.drop(columns=["score", *LETTER]).assign(**{column: X[column].median()})
        lender.save(month.reset_index(), "month.csv")
        stated = spec(data={"audit": "month.csv"}, hypotheses={"repeat": CUT})
        audit = lender.audit(**stated)
        store = Store.open(lender.store)
        stored = StoredAudit(store, store.folder(audit["audit_id"]))
        return stored, next(each for each in stored.findings if each.code == "constant_column")

    debt, income = gate("debt"), gate("income")
    assert _no_worse(*debt, *debt)
    assert not _no_worse(*debt, *income)
