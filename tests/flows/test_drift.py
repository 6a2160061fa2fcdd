import joblib
import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier

from support.project import finding, loans

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("blank_reports")]

NUMBERS = ["income", "debt", "age", "noise"]
WEEKLY = {
    "data": {"audit": "week.csv"},
    "rows": 300,
    "runs": 3,
    "explainers": {"shap": {"method": "tree_shap"}},
}


def week(project, seed, changes=None, **columns):
    project.save(loans(seed=seed).assign(**columns), "week.csv")
    return project.audit(**WEEKLY | (changes or {}))


def drifted(project, audit):
    query = "select baseline_id, feature from drift where audit_id = ? and drifted"
    return project.sql(query, audit["audit_id"])


def test_a_broken_feed_alarms_every_week_until_it_is_mended(project):
    first, second = week(project, 1), week(project, 2)
    assert finding(first, "drift")["status"] == "skipped"
    assert "first audit" in finding(first, "drift")["message"]
    assert finding(second, "drift")["status"] == "pass"
    for seed in (3, 4):
        broken = week(project, seed, income=0.0)
        assert broken["verdict"] == finding(broken, "drift")["status"] == "fail"
        assert (second["audit_id"], "income") in drifted(project, broken)
        assert '"income"' in finding(broken, "drift")["message"]
        assert "The data changed" in finding(broken, "drift")["message"]
    settled = week(project, 5, {"baseline": "previous"}, income=0.0)
    assert finding(settled, "drift")["status"] == "pass"
    named = week(project, 6, {"baseline": second["audit_id"]})
    assert finding(named, "drift")["status"] == "pass"
    assert second["audit_id"] in finding(named, "drift")["message"]


def test_an_audit_that_cannot_be_compared_is_skipped_with_the_reason(project):
    week(project, 1)
    other = week(project, 1, {"output": "Yes"})
    assert finding(other, "drift")["status"] == "skipped"
    assert "the explained class changed" in finding(other, "drift")["message"]
    same = week(project, 1, {"output": "Yes", "runs": 4})
    assert "The settings changed" in finding(same, "drift")["message"]
    assert " 0% of the ids" in finding(same, "drift")["message"]


def test_a_feed_stuck_at_its_usual_value_is_named_even_in_a_small_audit(project):
    week(project, 1, {"rows": 12})
    stuck = week(project, 2, {"rows": 12}, debt=20.0)
    assert "now with one value in every row" in finding(stuck, "drift")["message"]
    assert ("debt",) in project.sql("select feature from drift where stuck and drifted")
    assert project.woe("report", stuck["audit_id"], "--out=stuck.html").code == 0
    assert "gone constant</span>" in (project.folder / "stuck.html").read_text("utf-8")


def test_a_small_audit_does_not_clear_an_alarm(project):
    steady = week(project, 1)
    assert finding(week(project, 2, {"rows": 1}, income=0.0), "drift")["status"] == "skipped"
    assert (steady["audit_id"], "income") in drifted(project, week(project, 3, income=0.0))


def test_columns_are_compared_by_name_and_groups_by_their_members(project):
    def audit(**data):
        exact = {"shap": {"method": "kernel_shap", "background": 5}}
        return project.audit(model={"train": "linear"}, explainers=exact, data=data)

    audit(groups={"rest": ["age", "noise"]})
    project.save(loans().iloc[:, ::-1])
    audit(groups={"rest": ["age", "noise"]})
    shares = project.sql("select baseline_share, share from drift")
    assert len(shares) == 4
    assert all(before == pytest.approx(now, abs=1e-4) for before, now in shares)
    regrouped = finding(audit(groups={"rest": ["age", "noise", "region"]}), "drift")
    assert "the features changed" in regrouped["message"]


def forest(project, target):
    table = loans()
    model = RandomForestClassifier(5, max_depth=4, random_state=0)
    joblib.dump(model.fit(table[NUMBERS], table.eval(target)), project.folder / "model.joblib")


def test_the_finding_says_whether_the_model_or_the_data_moved_the_reasons(project):
    def moved_by(audit):
        query = "select distinct moved_by from drift where audit_id = ? and drifted"
        return project.sql(query, audit["audit_id"])

    saved = {"model": {"path": "model.joblib"}, "output": True}
    forest(project, "income > 50")
    week(project, 1, saved)
    forest(project, "debt > 20")
    other = week(project, 2, saved)
    assert moved_by(other) == [("model",)]
    assert "300 rows with both models shows that the model" in finding(other, "drift")["message"]
    assert "feed" not in finding(other, "drift")["next_step"]

    # Another file, with the first model's splits.
    forest(project, "income > 50")
    joblib.dump(joblib.load(path := project.folder / "model.joblib"), path, compress=3)
    poorer = week(project, 3, saved, income=loans(seed=3)["income"] - 15)
    assert "The model and the data changed" in finding(poorer, "drift")["message"]
    assert moved_by(poorer) == [("data",)]


def test_signs_are_toward_one_class_and_a_trained_baseline_is_explained_again(project):
    first = week(project, 1)
    project.save(loans().assign(repaid=lambda table: np.where(table["age"] > 50, "Yes", "No")))
    assert "the model moved" in finding(week(project, 1), "drift")["message"]
    query = """
        select avg(share) from (
            select feature, if(class_label = 'Yes', value, -value)
                / sum(abs(value)) over (partition by row_id) as share
            from attributions where audit_id = ? and run = 0
        ) where feature = 'income'
    """
    [(expected,)] = project.sql(query, first["audit_id"])
    query = "select baseline_signed_share, model_distance, data_distance from drift"
    [(found, by_model, by_data)] = project.sql(f"{query} where feature = 'income'")
    assert found == pytest.approx(expected)
    assert by_model > 0.1 and by_data == pytest.approx(0, abs=1e-9)


def test_taking_advice_on_an_explainer_is_not_drift(project):
    def audit(samples, vary=None, **data):
        lime = {"method": "lime", "samples": samples, "vary": vary}
        return finding(project.audit(rows=60, runs=3, explainers={"l": lime}, data=data), "drift")

    audit(10)
    more = audit(500)
    assert (more["status"], more["gate"]) == ("warn", False)
    assert "the change to `samples`" in more["message"]
    assert audit(500)["status"] == "pass"
    assert audit(500, categorical=["age"])["status"] != "fail"
    assert "what it varies changed" in audit(500, {"input": 0.2})["message"]


def test_a_month_filled_in_later_is_compared_with_the_month_before(project):
    january = week(project, 1, {"as_of": "2025-01-31", "rows": 20})
    week(project, 3, {"as_of": "2025-03-31", "rows": 20})
    february = week(project, 2, {"as_of": "2025-02-28", "rows": 20})
    assert january["audit_id"] in finding(february, "drift")["message"]
