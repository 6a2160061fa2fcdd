"""`woe tune` proposes a steadier model. Its figures are held to scikit-learn and to its files."""

import json
import re
import shlex
import sys

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import LinearRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from xgboost import XGBClassifier

from support.pasting import audit_again, statuses
from support.project import LOCAL, finding
from woe_lib.models.recipe import Recipe
from woe_lib.models.refit import learner_of
from woe_lib.models.sources import Caller, source_of
from woe_lib.models.steadier import steadier_steps
from woe_lib.remedies.challenger.held_out import folds_of, same_share
from woe_lib.remedies.challenger.spec import challenger_spec, levels_in, save_challenger
from woe_lib.spec.audit import Spec
from woe_lib.spec.file import read_spec
from woe_lib.spec.model import ModelOptions

pytestmark = pytest.mark.usefixtures("blank_reports")
FEATURES = [f"x{j}" for j in range(6)]
CUTOFF = 0.7
REFIT = {"method": "tree_shap", "background": 20, "vary": {"model": "bootstrap"}}
CLAIM = {"reference": "unvaried", "match": "covers", "share": 0.75, "top_k": 1, "sign": "positive"}
SETTINGS = {
    "model": {"path": "model.joblib"},
    "output": 1,
    "cutoff": CUTOFF,
    "rows": 60,
    "runs": 17,
    "explainers": {"refit": REFIT},
    "hypotheses": {"refits": CLAIM | {"tolerance": 0.4}},
}
DATA = {"target": "bad", "id": None, "where": f"prediction > {CUTOFF}"}


def applicants(rows, seed):
    """One feature carries the risk, with much noise, which a deep model lays to the others."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, len(FEATURES))).round(3), columns=FEATURES)
    risk = frame["x0"] + rng.logistic(size=rows)
    return frame.assign(bad=np.where(risk > 0.5, "yes", "no"), weight=rng.integers(1, 4, rows))


def overfitted(project, weighted=False):
    training = applicants(800, 0)
    model = XGBClassifier(n_estimators=15, max_depth=8, learning_rate=1, reg_lambda=0, n_jobs=1)
    weights = training["weight"] if weighted else None
    model.fit(training[FEATURES], training["bad"].eq("yes").astype(int), sample_weight=weights)
    joblib.dump(model, project.folder / "model.joblib")
    project.save(training)
    return training, model


def tune(project, data=(), **changes):
    spec = project.spec(**SETTINGS | changes, data=DATA | dict(data))
    ran = project.woe("tune", spec, "--workers", 1)
    assert ran.code == 0, ran.err
    return ran.out


def line(out, outcome):
    """The cells of the first line that ends so, in the table of models."""
    lines = out.partition("Steadier models")[2].splitlines()
    return re.split(r"  +", next(each for each in lines if each.endswith(outcome)).strip())


def prose(out):
    return " ".join(out.split())


def share(cell):
    return pytest.approx(float(cell.rstrip("%")) / 100, abs=6e-4)


def pasted_audit(project, out):
    assert out.splitlines()[-2] == "Audit it with:", out
    ran = project.woe(*shlex.split(out.splitlines()[-1])[1:], *LOCAL, "--json")
    assert ran.code == 0, ran.err
    return json.loads(ran.out)


@pytest.mark.slow
def test_the_challenger_is_scored_on_new_rows_and_passes_its_own_audit(project):
    training, model = overfitted(project)
    new = applicants(600, 1)
    # Rows that the model was fitted on would flatter it.
    month = pd.concat([new, training[:300]])
    project.save(month.assign(score=model.predict_proba(month[FEATURES])[:, 1]), "month.csv")
    (taken := project.folder / "audit-steadier.joblib").write_text("mine")
    out = tune(project, {"audit": "month.csv", "score": "score"})

    assert taken.read_text() == "mine"
    assert "600 rows of `data.audit` that are not in the training data" in prose(out)
    saved = joblib.load(project.folder / "audit-steadier-2.joblib")
    before, after = (each.predict_proba(new[FEATURES])[:, 1] for each in (model, saved))
    for cells, scores in ((line(out, "falls short"), before), (line(out, "proposed"), after)):
        assert cells[2] == f"{roc_auc_score(new['bad'], scores):.3f}"
        assert np.mean((scores > CUTOFF) != (before > CUTOFF)) == share(cells[3])
        assert np.mean(scores > CUTOFF) == share(cells[4])
    spec = read_spec(project.folder / "audit-steadier-2.yaml").spec
    assert np.mean(after > spec.cutoff) == pytest.approx(np.mean(before > CUTOFF), abs=0.005)
    assert spec.data.where == f"prediction > {spec.cutoff}"

    assert project.sql("from audits") == []
    assert statuses(pasted_audit(project, out)) == {("refit", "refits"): "pass"}
    today = audit_again(project)
    assert today["verdict"] != "pass"
    assert "`woe tune` tries steadier settings" in finding(today, "robustness")["next_step"]
    assert len(set(project.sql("select name from audits"))) == 2


@pytest.mark.slow
def test_with_no_other_rows_both_recipes_are_cross_validated_with_their_weights(project):
    training, model = overfitted(project, weighted=True)
    out = tune(project, {"weight": "weight"})
    saved = joblib.load(project.folder / "audit-steadier.joblib")
    x, y, weights = training[FEATURES], training["bad"].eq("yes").astype(int), training["weight"]
    own = clone(saved).fit(x, y, sample_weight=weights)
    np.testing.assert_array_equal(saved.predict_proba(x), own.predict_proba(x))
    how = {"cv": PredefinedSplit(folds_of(x, [], 0)), "params": {"sample_weight": weights}}
    for outcome, recipe in (("falls short", model), ("proposed", saved)):
        scores = cross_val_predict(recipe, x, y, method="predict_proba", **how)[:, 1]
        assert line(out, outcome)[2] == f"{roc_auc_score(y, scores, sample_weight=weights):.3f}"


@pytest.mark.slow
def test_a_model_that_the_spec_trains_gets_other_params_and_its_held_out_score(project):
    project.save(applicants(1500, 0).drop(columns="weight"))
    trained = {"model": {"train": "decision_tree"}, "output": "yes"}
    trained["hypotheses"] = {"refits": CLAIM | {"tolerance": 0.5, "min_agreement": 0.7}}
    out = tune(project, {"where": "x0 > 1"}, **trained)
    assert "the 300 rows that were held out of training" in prose(out)
    assert not [*project.folder.glob("*.joblib")]
    assert statuses(pasted_audit(project, out)) == {("refit", "refits"): "pass"}
    ((score,),) = project.sql("select score from audits")
    assert line(out, "proposed")[2] == f"{score:.3f}"


@pytest.mark.slow
def test_a_model_in_another_environment_is_steadied_there(project):
    training, model = overfitted(project)
    options = ModelOptions(path="model.joblib", environment=sys.executable)
    source = source_of(options, project.folder, project.folder / "model.joblib", Caller())
    settings = steadier_steps(learner_of(source.open().original), len(training))[1].settings
    x, y, file = training[FEATURES], training["bad"], project.folder / "steadier.joblib"
    source.save_refit(file, Recipe(x, y, None, settings=settings), {})
    own = clone(model).set_params(**settings).fit(x, y.eq("yes").astype(int))
    assert settings["max_depth"] == 3
    np.testing.assert_array_equal(joblib.load(file).predict_proba(x), own.predict_proba(x))


OWN = """
import numpy as np
from xgboost import XGBClassifier

def refit(training, target, seed):
    rows = np.random.default_rng(seed).integers(len(target), size=len(target))
    model = XGBClassifier(n_estimators=15, max_depth=8, learning_rate=1, reg_lambda=0, n_jobs=1)
    return model.fit(training.iloc[rows], target.iloc[rows].eq("yes").astype(int))
"""


@pytest.mark.slow
@pytest.mark.parametrize("why", ["lost", "function", "no settings"])
def test_where_no_model_can_be_tried_it_says_why_and_saves_nothing(project, why):
    training, _ = overfitted(project, weighted=why == "lost")
    changes, said = {}, "fitting the model again does not give this model"
    if why == "function":
        (project.folder / "own.py").write_text(OWN)
        changes = {"explainers": {"refit": REFIT | {"vary": {"model": {"function": "own:refit"}}}}}
        said = "your function own:refit, whose settings only you can change"
    elif why == "no settings":
        project.save(noise := training[:200].assign(bad=np.random.default_rng(0).normal(size=200)))
        model = LinearRegression().fit(noise[FEATURES], noise["bad"])
        joblib.dump(model, project.folder / "model.joblib")
        explainers = {"refit": REFIT | {"method": "linear_shap"}}
        changes = {"explainers": explainers, "cutoff": None, "data": {"where": None}}
        said = "no steadier settings of LinearRegression"
    out = tune(project, **changes)
    assert said in prose(out)
    assert "needs no change" not in out
    assert not [*project.folder.glob("*steadier*")]


def test_copies_of_a_row_share_a_fold_and_a_lone_category_is_never_held_out():
    rows = applicants(100, 0)[FEATURES]
    kinds = pd.Series(["lone", *["usual"] * 99] * 2)
    folds = folds_of(pd.concat([rows, rows]), [kinds], 0)
    np.testing.assert_array_equal(folds[:100], folds[100:])
    assert (folds[0], set(folds[1:100])) == (-1, {0, 1, 2, 3, 4})


@pytest.mark.parametrize("level", [0.5, 0.999])
def test_a_moved_level_keeps_the_share_above_it(level):
    old = np.random.default_rng(0).random(20_000)
    new = old**3
    assert np.sum(new > same_share(level, old, new)) == pytest.approx(np.sum(old > level), rel=0.01)


def test_a_moved_level_is_a_valid_cutoff_where_scores_are_only_0_and_1():
    scores = np.array([0.0, 0.0, 1.0])
    assert same_share(0.7, scores, scores) == 0.5


def test_a_challengers_spec_has_nothing_of_productions_own():
    where = "(prediction >= .5 and age > 0.5) or 2 * prediction > 0.5 or prediction > 0.5 * 2"
    given = {
        "name": "loans",
        "data": {"training": "a.csv", "score": "pd", "score_as": "prediction", "where": where},
        "model": {"python": "own:model", "version": "7"},
        "schedule": "@weekly",
        "explainers": {
            "refit": REFIT | {"background_where": "prediction<0.25"},
            "rival": {"method": "tree_shap", "model": {"path": "rival.joblib"}},
        },
        "hypotheses": {
            "refits": CLAIM | {"explainers": ["refit", "rival"]},
            "letters": {"reference": {"columns": ["reason"]}, "top_k": 1},
            "same": {"reference": {"explainer": "rival"}, "top_k": 1},
        },
    }
    spec = Spec.parse(given, "the spec")
    assert levels_in(spec) == [0.25, 0.5]
    assert challenger_spec(spec, {}, "new.joblib", {0.25: 0.2, 0.5: 0.3}) == {
        "name": "loans-steadier",
        "data": {"training": "a.csv", "drop": ["pd"], "where": where.replace(">= .5", ">= 0.3")},
        "model": {"path": "new.joblib", "version": "7"},
        "explainers": {"refit": REFIT | {"background_where": "prediction<0.2"}},
        "hypotheses": {"refits": CLAIM | {"explainers": ["refit"]}},
    }


def test_saving_replaces_nothing_and_repeats_nothing(tmp_path):
    (model := tmp_path / "fitted").write_text("one")
    (tmp_path / "a-steadier.yaml").symlink_to(tmp_path / "elsewhere")
    contents, beside = {"model": {"path": ""}}, tmp_path / "a.yaml"
    for _ in range(2):
        names = save_challenger(contents, model, beside)
        assert names == ["a-steadier-2.yaml", "a-steadier-2.joblib"]
    model.write_text("two")
    assert save_challenger(contents, model, beside)[1] == "a-steadier-3.joblib"
    assert (tmp_path / "a-steadier-2.joblib").read_text() == "one"
    assert not (tmp_path / "elsewhere").exists()
