"""A store of each released format, which every later release must open whole.

The zip files were written by those releases. Never write them again.
"""

import json
import shutil
from pathlib import Path

import pytest

from woe_lib.hashing import digest
from woe_lib.spec.audit import Spec
from woe_lib.spec.stored import as_json
from woe_lib.sql import queries

HERE = Path(__file__).parent
# What `woe sign` printed for the last sign-off of format 2's store.
RECEIPT = "8ef7b8de51fdb513d7e72a632103a714bc156c81a38d445e4bba1b87c605e44a"


@pytest.fixture(params=[1, 2])
def released(request):
    return request.param


@pytest.fixture
def project(project, released):
    shutil.unpack_archive(HERE / f"format_{released}.zip", project.store)
    return project


def test_every_view_and_report_reads_as_it_did(project, released):
    # For each view: its number of lines, and the first of them, as that release read them.
    expected = json.loads((HERE / f"format_{released}.json").read_text("utf-8"))
    for view, (count, first) in expected.items():
        columns = ", ".join(f'"{name}"' for name in first)
        ran = project.woe("sql", f"select {columns} from {view} order by all", "--format", "json")
        assert (len(json.loads(ran.out)), json.loads(ran.out)[0]) == (count, first), view
    assert {project.woe("sql", name).code for name in queries("reports")} == {0}


def test_it_gives_a_report_and_a_baseline_and_has_nothing_to_prune(project, released):
    ((latest,),) = project.sql("select audit_id from latest_audits")
    assert project.woe("report", "--out", "old.html").code == 0
    assert latest in (project.folder / "old.html").read_text("utf-8")
    assert "in 0 folders" in project.woe("prune").out
    audit = project.audit(**({"output": "No"} if released == 2 else {}))
    query = "select distinct baseline_id from drift where audit_id = ?"
    assert project.sql(query, audit["audit_id"]) == [(latest,)]


@pytest.mark.parametrize("released", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_its_audits_replay_and_only_a_new_audit_changes_the_format(project, released):
    def format_of_store():
        return json.loads((project.store / "format.json").read_bytes())["format"]

    for (audit_id,) in project.sql("select audit_id from audits where status = 'completed'"):
        ran = project.woe("replay", audit_id, "--workers", 1)
        assert ran.code == 0, ran.out + ran.err
        assert "is identical" in ran.out or "within the spot check's tolerance" in ran.out
    assert format_of_store() == released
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


@pytest.mark.parametrize("released", [2])
def test_its_sign_offs_verify_against_their_receipt(project):
    assert project.sql("select decision from signoffs order by signed_at") == [
        ("reject",),
        ("exception",),
        ("approve",),
    ]
    assert project.woe("verify", "--receipt", RECEIPT).code == 0
