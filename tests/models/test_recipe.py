"""Refits are held to the model: its weights, rounds and choices, or its owner's function."""

import sys
import warnings

import joblib
import lightgbm
import numpy as np
import pandas as pd
import psutil
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import (
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

import woe_lib
from support import zoo
from support.project import finding
from woe_lib.models.recipe import Recipe
from woe_lib.models.refit import refit
from woe_lib.models.sources import Caller, source_of
from woe_lib.spec.model import ModelOptions

pytestmark = pytest.mark.usefixtures("blank_reports")

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(400, 3)).round(3), columns=["debt", "income", "age"])
Y = (X["debt"] - X["income"] + RNG.logistic(size=400) > 0) * 1
WEIGHTS = pd.Series(np.where((X["age"] > 0) & (Y == 1), 3.0, 1.0))
TABLE = X.assign(id=range(400), repaid=Y, w=WEIGHTS)

FITTING = """
from sklearn.linear_model import LogisticRegression

def fit(training, target, seed, sample_weight):
    rows = training.sample(frac=1, replace=True, random_state=seed)
    return LogisticRegression().fit(rows, target[rows.index], sample_weight[rows.index])
"""


def warned_of(model, vary="bootstrap", **given):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        runs = woe_lib.explain(
            model, X, X[:2], runs=2, samples=50, vary={"model": vary}, target=Y, **given
        )
    return runs, [own.message.finding.code for own in caught if hasattr(own.message, "finding")]


@pytest.mark.parametrize(
    "model",
    [
        LogisticRegression(),
        zoo.xgb("binary"),
        RandomForestClassifier(10, max_depth=2),
        make_pipeline(StandardScaler(), zoo.lgbm("binary")),
    ],
)
def test_lost_weights_skip_the_result_and_given_ones_do_not(model):
    name = "lgbmclassifier__sample_weight" if isinstance(model, Pipeline) else "sample_weight"
    model.fit(X, Y, **{name: WEIGHTS**2})
    assert warned_of(model, weight=WEIGHTS**2)[1] == []
    runs, codes = warned_of(model)
    assert codes == ["refit_recipe"]
    with pytest.warns(RuntimeWarning, match="not of this model"):
        assert set(woe_lib.weigh(runs, top_k=1).verdict) == {"not_applicable"}


@pytest.mark.parametrize(
    "model",
    [
        SGDClassifier(loss="log_loss", random_state=0),
        CalibratedClassifierCV(LogisticRegression(), cv=3),
        zoo.forest("binary"),
        zoo.cat("binary"),
    ],
)
def test_a_model_that_saw_the_rows_in_another_order_is_the_same_model(model):
    order = np.random.default_rng(9).permutation(400)
    assert warned_of(model.fit(X.iloc[order], Y[order]))[1] == []


def test_settings_that_a_saved_booster_forgot_are_missed(tmp_path):
    import xgboost

    zoo.xgb("binary", max_depth=1).fit(X, Y).save_model(tmp_path / "m.json")
    (loaded := xgboost.XGBClassifier()).load_model(tmp_path / "m.json")
    assert warned_of(loaded)[1] == ["refit_recipe"]


@pytest.mark.parametrize(
    "model",
    [
        CalibratedClassifierCV(LogisticRegression(), cv=3),
        HistGradientBoostingClassifier(max_iter=2, early_stopping=True),
        GradientBoostingClassifier(n_estimators=2, n_iter_no_change=1),
    ],
)
def test_an_estimator_that_holds_rows_out_gets_no_copies(model, monkeypatch):
    seen, fit = [], type(model.fit(X, Y)).fit
    monkeypatch.setattr(
        type(model), "fit", lambda self, *data: seen.append(data) or fit(self, *data)
    )
    refit(model, X, Y, 0, True)
    assert (len(seen[0][0]), seen[0][0].duplicated().any()) == (200, False)


def test_a_search_among_the_steps_keeps_its_choice():
    search = GridSearchCV(RandomForestClassifier(3, random_state=0), {"max_depth": [2, 12]}, cv=2)
    model = make_pipeline(StandardScaler(), search).fit(X, Y)
    assert refit(model, X, Y, 0, True)[-1].max_depth == search.best_params_["max_depth"] == 2


def test_catboost_in_a_pipeline():
    table = X.assign(age=np.where(X["age"] > 0, "old", "young"))
    model = Pipeline([("keep", "passthrough"), ("last", zoo.cat("binary", cat_features=["age"]))])
    again = refit(model.fit(table, Y), table, Y, None, False)
    np.testing.assert_allclose(again.predict_proba(table), model.predict_proba(table), atol=0.02)


@pytest.mark.filterwarnings("ignore")
def test_lightgbm_keeps_its_early_stop_under_any_name_for_the_rounds():
    model, stop = zoo.lgbm("binary", num_iterations=300), lightgbm.early_stopping(3, verbose=False)
    model.fit(X[:300], Y[:300], eval_set=[(X[300:], Y[300:])], callbacks=[stop])
    again = refit(model, X[:300], Y[:300], None, False)
    np.testing.assert_array_equal(again.predict_proba(X), model.predict_proba(X))


def audited(project, vary, model=(), **data):
    joblib.dump(LogisticRegression().fit(X, Y, WEIGHTS), project.folder / "m.joblib")
    (project.folder / "fitting.py").write_text(FITTING)
    project.save(TABLE)
    return project.audit(
        model={"path": "m.joblib", **dict(model)},
        data=data,
        runs=3,
        explainers={"refit": {"method": "linear_shap", "vary": {"model": vary}}},
    )


def test_an_audit_skips_what_it_cannot_refit_until_it_has_the_weights(project, in_process):
    lost = audited(project, "bootstrap")
    assert finding(lost, "refit_recipe", "refit")["status"] == "warn"
    assert finding(lost, "stability", "refit")["status"] == "skipped"
    assert "refits" not in [each["code"] for each in lost["findings"]]
    assert (
        finding(audited(project, "bootstrap", weight="w"), "refit_recipe", "refit")["status"]
        == "pass"
    )


@pytest.mark.parametrize(
    "model", [{}, pytest.param({"environment": sys.executable}, marks=pytest.mark.slow)]
)
def test_the_owners_function_makes_the_refits(project, in_process, model):
    audit = audited(project, {"function": "fitting:fit"}, model, weight="w")
    assert finding(audit, "refit_recipe", "refit")["status"] == "pass"
    exec(FITTING, own := {})
    ids, values = project.values(audit, "refit")
    runs = woe_lib.explain(
        joblib.load(project.folder / "m.joblib"),
        X,
        X.iloc[[*map(int, ids)]],
        "linear_shap",
        3,
        vary={"model": {"function": own["fit"]}},
        target=Y,
        weight=WEIGHTS,
    )
    np.testing.assert_allclose(values, runs.values[..., np.argsort(X.columns)], atol=1e-9)


def test_a_function_that_fits_another_model_is_found():
    def fit(training, target, seed):
        return RandomForestClassifier(20, max_depth=1, random_state=seed).fit(training, target)

    assert warned_of(LogisticRegression().fit(X, Y), {"function": fit})[1] == ["refit_recipe"]


def test_a_trained_model_takes_the_weights_and_not_as_a_feature(project, in_process):
    project.save(TABLE.assign(w=1.0 * (X["debt"] * (2 * Y - 1) < 0)))
    spec = {"model": {"train": "linear"}, "runs": 2, "explainers": {"s": {"method": "linear_shap"}}}
    audit = project.audit(data={"weight": "w"}, output=1, **spec)
    ids, values = project.values(audit, "s")
    # Only the rows in which debt points the wrong way have any weight.
    assert values.shape[-1] == 3
    assert np.corrcoef(X["debt"][[*map(int, ids)]], values[:, 0, 1])[0, 1] < -0.99


def test_a_weight_below_zero_is_refused(project):
    project.save(TABLE.assign(w=WEIGHTS.mask(X.index == 3, -1)))
    ran = project.woe("audit", project.spec(data={"weight": "w"}), "--no-prefect")
    assert (ran.code, 'line 5, column "w"' in " ".join(ran.err.split())) == (2, True)


@pytest.mark.slow
def test_refits_in_another_environment_take_turns_in_one_process(tmp_path):
    joblib.dump(model := LogisticRegression().fit(X, Y), file := tmp_path / "m.joblib")
    options = ModelOptions(path=file.name, environment=sys.executable)
    source, opened = source_of(options, tmp_path, file, Caller()), []
    before = set(psutil.Process().children())
    for seed in range(3):
        source.save_refit(out := tmp_path / f"{seed}.joblib", Recipe(X, Y, seed, True), {})
        opened.append(source.as_refit("", out).open().model)
    assert len(set(psutil.Process().children()) - before) == 1
    for seed, each in enumerate(opened):
        np.testing.assert_allclose(each.predict(X), refit(model, X, Y, seed, True).predict_proba(X))
