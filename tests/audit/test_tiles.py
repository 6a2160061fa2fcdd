"""The cache holds tiles of rows by runs, each keyed by only what determines it."""

import numpy as np
import pytest

from support.project import finding, loans
from woe_lib.checks.explainers import SpotCheck
from woe_lib.models import installed as versions

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("blank_reports")]

BOTH = {
    "lime": {"method": "lime", "samples": 100},
    "shap": {"method": "kernel_shap", "samples": 24, "background": 3, "resample_background": True},
}


def counts(audit):
    return audit["explanations_computed"], audit["explanations_cached"]


def evidence(project, audit):
    query = "select * exclude (audit_id) from evidence where audit_id = ? order by all"
    return project.sql(query, audit["audit_id"])


def test_more_rows_or_runs_compute_only_what_is_new_and_give_a_fresh_audit(project):
    def audit(rows, runs):
        return project.audit(explainers=BOTH, rows=rows, runs=runs)

    assert counts(audit(6, 4)) == (48, 0)
    assert counts(audit(6, 5)) == (12, 48)
    grown = audit(9, 7)
    assert counts(grown) == (126 - 60, 60)
    fewer = audit(4, 3)
    assert counts(fewer) == (0, 24)
    pieced = {name: (project.values(grown, name), project.values(fewer, name)) for name in BOTH}
    weighed = evidence(project, grown)
    assert "is identical" in project.woe("replay", grown["audit_id"], "--workers", 1).out

    project.store.rename(project.folder / "set aside")
    fresh = audit(9, 7)
    assert counts(fresh) == (126, 0)
    assert evidence(project, fresh) == weighed
    for name, ((ids, values), (some, part)) in pieced.items():
        assert project.values(fresh, name)[0] == ids
        np.testing.assert_array_equal(project.values(fresh, name)[1], values)
        np.testing.assert_array_equal(part, values[[ids.index(each) for each in some], :3])


def test_a_row_is_known_by_its_values_and_not_by_its_id_or_place(project):
    rows = loans(6, seed=1)
    project.save(rows, "week.csv")
    settings = {"data": {"audit": "week.csv"}, "rows": "all", "runs": 3}
    _, before = project.values(project.audit(**settings))
    moved = rows.iloc[[5, 4, 3, 2, 1, 0, 0]].assign(id=list("abcdefg")).reset_index(drop=True)
    moved.loc[1, "income"] = 99.0
    project.save(moved, "week.csv")
    again = project.audit(**settings)
    _, after = project.values(again)
    assert counts(again) == (3, 18)
    np.testing.assert_array_equal(after[[0, 2, 3, 4, 5, 6]], before[[5, 3, 2, 1, 0, 0]])
    assert not np.array_equal(after[1], before[4])


@pytest.mark.parametrize(
    ("upgraded", "computed"),
    [(["xgboost-cpu", "catboost", "shap", "mlflow", "woe-audit"], 0), (["lime"], 18)],
)
def test_only_a_library_that_the_audit_used_explains_again(
    project, monkeypatch, upgraded, computed
):
    project.audit(runs=3)
    before = set(project.store.glob("cache/*"))
    for library in upgraded:
        monkeypatch.setitem(versions.versions(), library, "99")
    assert counts(project.audit(runs=3))[0] == computed
    assert (set(project.store.glob("cache/*")) == before) == (not computed)


def test_findings_are_worded_anew_from_cached_facts(project, monkeypatch):
    first = project.audit(runs=3)
    monkeypatch.setattr(SpotCheck, "code", "reworded")
    second = project.audit(runs=3)
    assert counts(second)[0] == 0
    assert finding(second, "reworded")["message"] == finding(first, "engine_check")["message"]
