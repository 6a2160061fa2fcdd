"""A store of format 1, which every later release must open whole. Never write it again."""

import json
import shutil
from pathlib import Path

import pytest

from woe_lib.store.views import queries

HERE = Path(__file__).parent
# For each view: its number of lines, and the first of them, as that release read them.
EXPECTED = json.loads((HERE / "format_1.json").read_text("utf-8"))


@pytest.fixture
def project(project):
    shutil.unpack_archive(HERE / "format_1.zip", project.store)
    return project


def test_every_view_and_report_reads_as_it_did(project):
    for view, (count, first) in EXPECTED.items():
        columns = ", ".join(f'"{name}"' for name in first)
        ran = project.woe("sql", f"select {columns} from {view} order by all", "--format", "json")
        assert (len(json.loads(ran.out)), json.loads(ran.out)[0]) == (count, first), view
    assert {project.woe("sql", name).code for name in queries("reports")} == {0}


def test_it_gives_a_report_and_a_baseline_and_has_nothing_to_prune(project):
    ((latest,),) = project.sql("select audit_id from latest_audits")
    assert project.woe("report", "--out", "old.html").code == 0
    assert latest in (project.folder / "old.html").read_text("utf-8")
    assert "in 0 folders" in project.woe("prune").out
    audit = project.audit()
    query = "select distinct baseline_id from drift where audit_id = ?"
    assert project.sql(query, audit["audit_id"]) == [(latest,)]
