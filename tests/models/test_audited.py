"""What is learnt of a user's own model reaches the audit."""

import joblib
import pytest
from scipy.sparse import csr_matrix
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from support import zoo
from support.project import LOCAL, finding, loans

SMALL = {"runs": 2, "explainers": {"lime": {"method": "lime", "samples": 50}}}
OWN = {"path": "m.joblib"}


def logistic(project, target):
    data = loans(40)
    columns = data[["income", "age", "noise"]]
    model = LogisticRegression().fit(columns, target(data["repaid"]))
    joblib.dump(model, project.folder / "m.joblib")
    project.save(data.assign(logged=model.predict_proba(columns)[:, 1].round(4)))
    return data, model.predict_proba(columns)[:, 1]


def test_it_is_scored_and_held_to_the_logged_score(project):
    data, own = logistic(project, lambda labels: " " + labels)
    audit = project.audit(model=OWN, rows="all", data={"score": "logged"}, **SMALL)
    expected = pytest.approx(roc_auc_score(data["repaid"] == "Yes", own))
    assert project.sql("select score_name, score from audits") == [("ROC AUC", expected)]
    assert finding(audit, "production_score")["status"] == "pass"

    own[7] += 0.01
    project.save(data.assign(logged=own.round(4)))
    audit = project.audit(model=OWN, rows="all", data={"score": "logged"}, **SMALL)
    assert (audit["verdict"], finding(audit, "production_score")["status"]) == ("fail", "fail")
    assert "00007" in finding(audit, "production_score")["message"]


def test_a_target_in_other_labels_gives_no_score(project):
    logistic(project, lambda labels: (labels == "Yes").astype(int))
    project.audit(model=OWN, **SMALL)
    assert project.sql("select score_name, score from audits") == [(None, None)]


def test_fitting_on_sparse_data_is_a_finding(project):
    data = loans()[["id", "income", "debt", "repaid"]].assign(late=lambda f: f.index % 3)
    target = data["income"] / 10 + data["late"] + 4 * (data["late"] == 0)
    columns = csr_matrix(data[["income", "debt", "late"]])
    model = zoo.xgb("regression", max_depth=6).fit(columns, target)
    joblib.dump(model, project.folder / "m.joblib")
    project.save(data)
    assert '"late"' in finding(project.audit(model=OWN, **SMALL), "sparse_fitting")["message"]


@pytest.mark.parametrize(
    "model", [{"path": "ftp://127.0.0.1/m.joblib?sig=hunter2"}, {"mlflow": "no://me:hunter2@x/m"}]
)
def test_an_address_with_a_secret_is_refused_before_the_spec_is_stored(project, model):
    ran = project.woe("audit", project.spec(model=model), *LOCAL)
    assert (ran.code, "hunter2" in ran.err) == (2, False)
    assert list(project.store.rglob("attempt.*")) == []
