"""A store of format 1, which every later release must open whole. Never write it again."""

import json
import shutil
from pathlib import Path

import pytest

from woe_lib.hashing import digest
from woe_lib.spec.audit import Spec
from woe_lib.spec.stored import as_json
from woe_lib.sql import queries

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


def test_its_audits_replay_and_only_a_new_audit_changes_the_format(project):
    def format_of_store():
        return json.loads((project.store / "format.json").read_bytes())["format"]

    for (audit_id,) in project.sql("select audit_id from audits where status = 'completed'"):
        ran = project.woe("replay", audit_id, "--workers", 1)
        assert ran.code == 0, ran.out + ran.err
        assert "is identical" in ran.out or "within the spot check's tolerance" in ran.out
    assert format_of_store() == 1
    before = project.sql("from attributions order by all")
    audit = project.audit(runs=3)
    assert format_of_store() == 2
    assert (
        project.sql("from attributions where audit_id != ? order by all", audit["audit_id"])
        == before
    )


def test_a_spec_that_was_not_edited_keeps_its_text_and_its_hash(project):
    for text, hashed in project.sql("select spec, spec_hash from audits"):
        stored = Spec.from_stored(text).stored()
        assert (as_json(stored), digest(stored)) == (text, hashed)
