from datetime import UTC, datetime, timedelta

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from support.logged import FAILING
from support.project import LOCAL
from woe_lib.checks.finding import Finding
from woe_lib.store.gate import shutting

pytestmark = pytest.mark.usefixtures("blank_reports")
FOR_EVER = ("--until", "9999-12-31")


def found(code, status, hypothesis=None, explainer="e", gate=True):
    return Finding(code, status, "", "", explainer, hypothesis, gate, checked=9)


@pytest.mark.parametrize(
    ("finding", "shuts"),
    [
        (found("stability", "warn", "other"), True),
        (found("stability", "skipped", "other"), True),
        (found("stability", "skipped", "passed", "second"), False),
        (found("stability", "fail", "other", gate=False), False),
        (found("production_score", "warn"), True),
        (found("production_score", "skipped"), False),
        (found("plain_call", "warn"), True),
        (found("column_has_no_effect", "warn"), True),
        (found("column_has_no_effect", "warn", gate=False), False),
        (found("out_of_range", "warn"), False),
        (found("expectation", "fail"), True),
    ],
)
def test_what_shuts_the_gate(finding, shuts):
    assert shutting([found("stability", "pass", "passed"), finding]) == [finding] * shuts


def test_an_audit_that_tested_nothing_shuts_the_gate():
    assert [finding.code for finding in shutting([])] == ["nothing_tested"]


def last_id(project):
    return project.sql("select arg_max(audit_id, started_at) from audits")[0][0]


def test_a_rejection_outlasts_a_rerun_and_a_failed_attempt_lasts_until_the_next(logged):
    def status():
        return logged.woe("status", "--gate").code

    rejected = logged.audit()["audit_id"]
    logged.sign(rejected, "reject")
    assert (status(), logged.attempt("--gate").code) == (3, 3)
    logged.sign(last_id(logged))
    assert status() == 0
    logged.attempt(as_of="2025-01-31", hypotheses={"h": {"top_k": 9}})
    assert status() == 3
    tomorrow = datetime.now(UTC).date() + timedelta(days=1)
    assert (logged.attempt("--gate", as_of=str(tomorrow)).code, status()) == (0, 0)
    later = logged.audit(hypotheses=FAILING)["audit_id"]
    assert (status(), logged.sql("select audit_id from latest_audits")) == (3, [(later,)])


def test_an_exception_covers_a_failure_that_is_no_worse_beyond_chance(logged):
    def gate(short, reference="income"):
        values = np.tile([1.0, 5.0, 0.1], (100, 1))
        values[:short, 0] = 9
        runs = pd.DataFrame(values, columns=["income", "debt", "age"])
        logged.save(runs.assign(row_id=runs.index, run=0), "given.csv")
        fair = {"reference": [reference], "match": "excludes", "top_k": 1}
        vendor = {"method": "imported", "path": "given.csv"}
        spec = {"explainers": {"vendor": vendor}, "hypotheses": {"fair": fair}}
        return logged.attempt("--gate", rows="all", **spec).code

    assert gate(10) == 3
    logged.sign(last_id(logged), "exception", "--finding", "prohibited_reasons", *FOR_EVER)
    # Against 10 of 100, the hypergeometric tail is 0.037 at 20 and 0.016 at 22.
    assert [gate(20), gate(22), gate(95, "debt")] == [0, 3, 3]


@pytest.mark.slow
def test_an_exception_covers_one_model_one_explainer_and_one_kind_of_fault(logged):
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 4)), columns=list("abcd"))
    model = LogisticRegression().fit(rows, rows.a + rows.b > 0)
    scores = pd.Series(model.predict_proba(rows)[:, 1].round(6))

    def gate(unlogged=1, shift=0.0, **options):
        joblib.dump(model, logged.folder / "model.joblib")
        logged.save(rows.assign(score=scores.where(rows.index >= unlogged) + shift), "t.csv")
        spec = logged.spec(
            data={"training": "t.csv", "score": "score"},
            model={"path": "model.joblib"},
            rows="all",
            explainers={"shap": {"method": "linear_shap", **options}},
            hypotheses={"fair": {"reference": ["a"], "match": "excludes", "top_k": 1}},
        )
        return logged.woe("audit", spec, *LOCAL, "--gate").code

    assert gate() == 3
    for code in ("production_score", "prohibited_reasons"):
        logged.sign(last_id(logged), "exception", "--finding", code, *FOR_EVER)
    assert [gate(2), gate(30), gate(shift=0.1), gate(background=30)] == [0, 3, 3, 3]
    model.tol /= 2
    assert gate() == 3
