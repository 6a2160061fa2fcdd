"""Tiles, drift, replay and tuning on one small history, which is made once and then copied."""

import shutil

import numpy as np
import pytest

from support.pasting import paste
from support.project import Project, finding, loans
from woe_lib.stats.verdicts import Tally

pytestmark = pytest.mark.usefixtures("blank_reports", "in_process")

WEEKLY = {
    "data": {"audit": "week.csv"},
    "model": {"train": "linear"},
    "rows": 36,
    "runs": 20,
    "explainers": {"lime": {"method": "lime", "samples": 100}},
    "hypotheses": {"stability": {"top_k": 4}},
}


@pytest.fixture(scope="module")
def first_week(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("first week"))
    project.save(loans(seed=1), "week.csv")
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("WOE_STORE", raising=False)
        return project, project.audit(**WEEKLY)


@pytest.fixture
def first(project, first_week):
    """The first week's audit, in a copy of its store."""
    shutil.copytree(first_week[0].folder, project.folder, dirs_exist_ok=True)
    return first_week[1]


def test_more_runs_compute_only_the_new_ones(project, first):
    more = project.audit(**WEEKLY | {"runs": 22})
    assert (more["explanations_computed"], more["explanations_cached"]) == (36 * 2, 36 * 20)
    np.testing.assert_array_equal(project.values(more)[1][:, :20], project.values(first)[1])


def test_a_stuck_feed_is_drift_from_the_week_before(project, first):
    project.save(loans(seed=2).assign(debt=20.0), "week.csv")
    stuck = project.audit(**WEEKLY)
    assert finding(stuck, "drift")["status"] == "fail"
    query = "select baseline_id, feature from drift where stuck and drifted"
    assert project.sql(query) == [(first["audit_id"], "debt")]


def test_a_replay_is_identical(project, first):
    ran = project.woe("replay", first["audit_id"], "--workers", 1)
    assert (ran.code, "is identical" in ran.out) == (0, True)


def test_a_replay_under_another_rule_repeats_and_says_so(project, first, monkeypatch):
    monkeypatch.setattr(Tally, "status", lambda *_: "pass")
    ran = project.woe("replay", first["audit_id"], "--workers", 1)
    assert ran.code == 0, ran.out
    assert "Today's rules judge it differently" in ran.out
    assert '"stability" for "lime" was FAIL and is now PASS' in ran.out


def test_tuning_offers_the_exact_form_of_a_noisy_method(project, first):
    ran = project.woe("tune", "audit.yaml", "--workers", 1)
    assert ran.code == 0, ran.err
    assert paste(project, ran.out) == {"lime": {"method": "exact_lime"}}
