"""Audits that once passed on no evidence, or failed a sound model."""

import json

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from support.pasting import audit_again, paste
from support.project import finding

pytestmark = pytest.mark.usefixtures("blank_reports", "in_process")

TABLE = pd.DataFrame(np.random.default_rng(0).normal(size=(400, 5)).round(3), columns=[*"abcde"])
MODEL = LogisticRegression().fit(TABLE, (TABLE @ [2, 1.5, 1, 0.25, 0] > 1).astype(int))
SPEC = {
    "data": {"training": "training.csv", "audit": "month.csv", "id": None},
    "model": {"path": "model.joblib"},
    "output": 1,
    "rows": 40,
    "explainers": {"shap": {"method": "linear_shap"}},
}


def audit(project, month=TABLE, data=None, **changes):
    joblib.dump(MODEL, project.folder / "model.joblib")
    project.save(TABLE, "training.csv")
    project.save(month, "month.csv")
    return project.audit(**SPEC | changes | {"data": SPEC["data"] | (data or {})})


@pytest.mark.parametrize(
    "logged",
    [
        (600 - 20 / np.log(2) * MODEL.decision_function(TABLE)).round(),
        (100 * MODEL.predict_proba(TABLE)[:, 1]).round(1),
    ],
    ids=["points", "percent"],
)
def test_a_rescaled_score_gets_the_line_that_makes_it_pass(project, logged):
    first = finding(audit(project, TABLE.assign(s=logged), {"score": "s"}), "production_score")
    assert first["status"] == "fail"
    assert [*paste(project, first["next_step"])] == ["score_as"]
    assert audit_again(project)["answers"]["model"] == "yes"


def test_a_decision_is_no_score(project):
    declined = TABLE[MODEL.predict(TABLE) == 1].assign(s=1)
    assert audit(project, declined, {"score": "s"})["answers"]["model"] == "unsure"


def test_prediction_and_a_cut_off_need_a_fixed_class(project):
    with pytest.raises(AssertionError, match="Set `output` to one of the classes"):
        audit(project, data={"where": "prediction > 0.8"}, output="predicted")
    with pytest.raises(AssertionError, match="cutoff needs one fixed class"):
        audit(project, cutoff=0.3, output="predicted")


def test_an_exact_explainer_checks_everybody_for_a_prohibited_reason(project):
    effects = (TABLE - TABLE.mean()) * MODEL.coef_
    hypotheses = {"no_d": {"reference": ["d"], "match": "excludes", "top_k": 1}}
    found = finding(audit(project, hypotheses=hypotheses, rows=2), "prohibited_reasons")
    assert found["people"] == (effects.abs().idxmax(axis=1) == "d").sum() > 0
    assert (found["status"], found["checked"]) == ("fail", 400)
    assert project.sql("select status, row_count from verdicts") == [("fail", 2)]


def test_a_clean_sample_cannot_show_nobody(project):
    hypotheses = {"no_e": {"reference": ["e"], "match": "excludes", "top_k": 1}}
    sampled = {"shap": {"method": "kernel_shap", "background": 5}}
    found = finding(audit(project, hypotheses=hypotheses, explainers=sampled), "prohibited_reasons")
    assert (found["status"], "`rows: all`" in found["next_step"]) == ("warn", True)


def test_a_challenger_that_predicts_alike_is_skipped(project):
    joblib.dump(MODEL, project.folder / "copy.joblib", compress=3)
    explainers = SPEC["explainers"] | {
        "new": {"method": "linear_shap", "model": {"path": "copy.joblib"}}
    }
    hypotheses = {"same": {"reference": {"explainer": "shap"}, "explainers": ["new"], "top_k": 2}}
    assert (
        audit(project, explainers=explainers, hypotheses=hypotheses)["answers"]["expected"]
        == "untested"
    )


@pytest.mark.parametrize(
    ("changed", "code", "status"),
    [
        ({"a": 0.0}, "constant_column", "fail"),
        ({"e": 0.0}, "constant_column", "warn"),
        ({"a": TABLE["a"] / 100}, "changed_unit", "fail"),
    ],
)
def test_a_broken_feed_fails_where_the_model_leans_on_it(project, changed, code, status):
    first = audit(project, TABLE.assign(**changed))["findings"][0]
    assert (first["code"], first["status"]) == (code, status)


def test_deletion_is_on_the_explainers_scale_and_says_what_would_reverse(project):
    hypotheses = {"stability": {"top_k": 2, "sign": "positive"}}
    found = audit(project, data={"where": "prediction > 0.6"}, cutoff=0.6, hypotheses=hypotheses)
    assert (found["verdict"], finding(found, "reasons_matter")["status"]) == ("pass", "pass")
    lines = project.sql(
        "select row_id::int, mean_set, effect, reverses from deletion join evidence using (row_id)"
    )
    approved = TABLE[MODEL.predict_proba(TABLE)[:, 1] <= 0.6]
    weights = pd.Series(MODEL.coef_[0], TABLE.columns)
    for row, reasons, effect, reverses in lines:
        assert effect == pytest.approx(
            ((TABLE.loc[row] - TABLE.mean()) * weights)[reasons].sum(), abs=2
        )
        rest = TABLE.loc[row].drop(reasons)
        score = MODEL.predict_proba(approved.assign(**rest))[:, 1].mean()
        assert abs(score - 0.6) < 0.15 or reverses == (score <= 0.6)
    assert np.mean([effect for _, _, effect, _ in lines]) > 1


def test_reasons_come_from_the_explainer_that_passed(project):
    explainers = {"lime": {"method": "lime", "samples": 20}} | SPEC["explainers"]
    give = ("reasons", "audit.yaml", "--out", "r.csv", "--workers", 1)
    assert audit(project, explainers=explainers, runs="auto")["verdict"] == "fail"
    assert project.sql("select max(runs) < 800, bool_or(stopped_early) from evidence") == [
        (True, True)
    ]
    ran = project.woe(*give)
    assert ('reasons of "shap"' in ran.err, "Warning" in ran.err) == (True, False)
    assert '"lime" did not pass' in project.woe(*give, "--explainer", "lime").err
    spec = json.loads((project.folder / "audit.yaml").read_text())
    (project.folder / "audit.yaml").write_text(json.dumps(spec | {"seed": 1}))
    assert "has no audit" in project.woe(*give).err


def test_a_score_that_differs_outside_the_condition_fails(project):
    scores = MODEL.predict_proba(TABLE)[:, 1]
    month = TABLE.assign(s=np.where(scores < 0.1, scores + 0.6, scores).round(6))
    found = audit(project, month, {"score": "s", "where": "prediction > 0.5"})["findings"][0]
    assert (found["code"], found["people"]) == ("production_score", (scores < 0.1).sum())
