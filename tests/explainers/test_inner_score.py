"""Exact methods behind a calibrator, a vote or a bag, against each member's own library."""

import joblib
import numpy as np
import pytest
from lightgbm import LGBMClassifier
from scipy.special import logit
from sklearn import ensemble
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier

import woe_lib
from support.project import FEATURES, finding, loans
from support.shapley import brute_force
from woe_lib.explainers.registry import exact_methods
from woe_lib.models.adapt import adapt
from woe_lib.models.preparation import prepare

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
TABLE = loans()
NATIVE = TABLE[FEATURES].astype({"region": "category"})
NUMBERS = NATIVE.drop(columns="region")
BAD = ((TABLE.repaid == "No") | (TABLE.region == "west")) ^ (np.arange(300) % 9 == 0)
BAD = BAD.astype(int)


def booster(**options):
    return LGBMClassifier(n_estimators=12, n_jobs=1, verbose=-1, min_data_per_group=5, **options)


def offered(model, training):
    return exact_methods(prepare(adapt(model), training), training)


class Points:
    def __init__(self, model, capped_age=np.inf):
        self.model, self.capped_age = model, capped_age

    def predict(self, rows):
        points = 600 - 20 * logit(self.model.predict_proba(rows)[:, 1])
        return np.where(rows.age > self.capped_age, 300, points.round())


@pytest.mark.parametrize("engine", ["auto", "stock"])
@pytest.mark.parametrize(
    "calibrator",
    [
        lambda: CalibratedClassifierCV(FrozenEstimator(booster().fit(NATIVE, BAD))),
        lambda: CalibratedClassifierCV(booster(), method="isotonic", cv=2, ensemble=False),
        lambda: CalibratedClassifierCV(booster(), cv=3),
    ],
)
def test_a_calibrated_booster_is_explained_in_its_own_log_odds(calibrator, engine):
    model, rows = calibrator().fit(NATIVE, BAD), NATIVE[:20]
    runs = woe_lib.explain(model, NATIVE, rows, "tree_shap", 2, engine=engine)
    folds = [getattr(f.estimator, "estimator", f.estimator) for f in model.calibrated_classifiers_]
    own = np.mean([fold.predict(rows, pred_contrib=True) for fold in folds], axis=0)
    assert runs.class_labels == model.predict(rows).tolist()
    own *= 2 * model.predict(rows)[:, None] - 1
    np.testing.assert_allclose(runs.values[:, 0], own[:, :-1], atol=1e-9)
    np.testing.assert_allclose(runs.predictions, own.sum(axis=1), atol=1e-9)
    assert runs.scale == "inner_log_odds"
    assert offered(model, NATIVE) == ["tree_shap", "exact_lime"]


def test_the_reasoner_explains_the_class_that_the_calibrator_decides():
    inner = booster(scale_pos_weight=8).fit(NATIVE, BAD)
    model = CalibratedClassifierCV(FrozenEstimator(inner)).fit(NATIVE, BAD)
    assert (model.predict(NATIVE) != inner.predict(NATIVE)).any()
    values, _ = woe_lib.reasoner(model, NATIVE, "exact_lime").attributions(NATIVE)
    own, _ = woe_lib.reasoner(inner, NATIVE, "exact_lime", output=1).attributions(NATIVE)
    np.testing.assert_allclose(values, own * (2 * model.predict(NATIVE)[:, None] - 1), atol=1e-12)


def tree(depth):
    return DecisionTreeClassifier(max_depth=depth, random_state=0)


@pytest.mark.parametrize(
    "mean",
    [
        ensemble.BaggingClassifier(
            tree(3), 4, max_features=3, bootstrap_features=True, random_state=0
        ),
        ensemble.BaggingClassifier(tree(7), 6, bootstrap_features=True, random_state=0),
        ensemble.BaggingClassifier(
            ensemble.RandomForestClassifier(2, max_depth=7),
            3,
            bootstrap_features=True,
            random_state=0,
        ),
        ensemble.VotingClassifier(
            [("a", tree(2)), ("out", "drop"), ("b", tree(4))], voting="soft", weights=[1, 5, 3]
        ),
    ],
)
def test_a_mean_of_trees_has_the_shapley_values_of_its_own_probability(mean):
    columns = make_column_transformer((OrdinalEncoder(), ["region"]), remainder="passthrough")
    model, rows = make_pipeline(columns, mean).fit(NATIVE, BAD), NATIVE[:2]
    runs = woe_lib.explain(model, NATIVE, rows, "tree_shap", 1, output=1, background=6)
    assert runs.scale == "probability"
    for i, values in enumerate(runs.values[:, 0]):
        background = NATIVE.iloc[runs.background_rows[0]]
        expected = brute_force(lambda t: model.predict_proba(t)[:, 1], rows[i : i + 1], background)
        np.testing.assert_allclose(values, expected, atol=1e-9)


def test_members_on_different_scales_are_not_added():
    mixed = ensemble.VotingClassifier([("a", tree(4)), ("b", booster())], voting="soft")
    assert offered(mixed.fit(NUMBERS, BAD), NUMBERS) == []
    with pytest.raises(woe_lib.InputError, match="cannot be added"):
        woe_lib.explain(mixed, NUMBERS, NUMBERS[:1], "tree_shap", 1)


def test_a_mean_that_ranks_otherwise_than_the_vote_is_reported():
    sharp = make_pipeline(StandardScaler(), LogisticRegression()).fit(NUMBERS, BAD)
    other = make_pipeline(StandardScaler(), LogisticRegression()).fit(NUMBERS, NUMBERS.noise > 0)
    vote = ensemble.VotingClassifier([("a", sharp), ("b", other)], voting="soft", weights=[4, 1])
    vote.fit(NUMBERS, BAD).estimators_ = [sharp, other]
    other[-1].coef_ *= 10
    with pytest.warns(RuntimeWarning, match="mean log-odds of the model's 2 members. Its rank"):
        woe_lib.explain(vote, NUMBERS, NUMBERS[:1], "linear_shap", 1)


def test_any_function_of_one_score_is_looked_behind_unless_a_rule_overrides_it():
    inner, rows = LogisticRegression(max_iter=500).fit(NUMBERS, BAD), NUMBERS[:3]
    runs = woe_lib.explain(Points(inner), NUMBERS, rows, "linear_shap", 1)
    np.testing.assert_allclose(
        runs.values[:, 0], -inner.coef_ * (rows - NUMBERS.mean()), atol=1e-12
    )
    assert offered(Points(inner, capped_age=70), NUMBERS) == []
    with pytest.raises(woe_lib.InputError, match="does not follow the score inside it"):
        woe_lib.explain(Points(inner, 90), NUMBERS, rows.assign(age=95), "linear_shap", 1)

    logged = TransformedTargetRegressor(Ridge(), func=np.log1p, inverse_func=np.expm1)
    runs = woe_lib.explain(logged.fit(NUMBERS, TABLE.debt), NUMBERS, rows, "linear_shap", 1)
    expected = logged.regressor_.coef_ * (rows - NUMBERS.mean())
    np.testing.assert_allclose(runs.values[:, 0], expected, atol=1e-12)
    assert runs.scale == "inner_value"


@pytest.mark.slow
def test_an_audit_checks_the_calibrated_score_and_explains_the_inner_one(project, in_process):
    model = CalibratedClassifierCV(booster(), cv=2, ensemble=False).fit(NATIVE, BAD)
    joblib.dump(model, project.folder / "m.joblib")
    project.save(TABLE.assign(repaid=BAD, logged=model.predict_proba(NATIVE)[:, 1].round(5)))
    assert project.woe("init", "loans.csv", "--model", "m.joblib").code == 0
    assert "method: tree_shap" in (project.folder / "audit.yaml").read_text()
    varied = {"nudged": {"input": 0.02}, "refitted": {"model": "bootstrap"}}
    explainers = {name: {"method": "tree_shap", "vary": own} for name, own in varied.items()}
    given = {"model": {"path": "m.joblib"}, "output": 1, "cutoff": 0.4, "runs": 3}
    audit = project.audit(data={"score": "logged"}, explainers=explainers, **given)
    assert finding(audit, "production_score")["status"] == "pass"
    assert (
        "log-odds of the LGBMClassifier inside"
        in finding(audit, "inner_score", "nudged")["message"]
    )
    ((row_id,),) = project.sql("select min(row_id) from evidence")
    calibrated = model.predict_proba(NATIVE.iloc[[int(row_id)]])[0, 1]
    shown = project.woe("row", row_id).out
    assert f'Score: {calibrated:.4g}, the probability of "1"' in shown
    assert "mean effects on the inner log-odds" in shown
