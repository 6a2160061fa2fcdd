"""A damaged audit is named, no number of it is shown, and the rest is served."""

import json
import shutil
from pathlib import Path

import pytest

from support.logged import flip
from woe_lib.store import manifests, verified
from woe_lib.store.cache import checksums_match
from woe_lib.store.layout import Store
from woe_lib.store.schemas import read_table
from woe_lib.store.verify import verify

pytestmark = pytest.mark.usefixtures("blank_reports")

SPOILERS = {"flipped": flip, "emptied": lambda file: file.write_bytes(b""), "lost": Path.unlink}


def results(history, audit_id, name=""):
    return history.store / "audits" / audit_id / "results" / name


def part(history, audit_id, kind):
    lines = read_table(results(history, audit_id, "parts.parquet")).to_pylist()
    return next(history.store / "cache" / line["folder"] for line in lines if line["kind"] == kind)


def shown(history, view):
    ran = history.woe("sql", f"select distinct audit_id from {view}", "--format", "json")
    assert ran.code == 0, ran.err
    return {line["audit_id"] for line in json.loads(ran.out)}, ran.err


def test_verify_finds_any_file_flipped_emptied_or_lost(history):
    store, folder = Store(history.store), results(history, history.failed).parent
    parts = [part(history, history.failed, kind) for kind in ("data", "tiles", "selections")]
    needed = [f for home in (folder / "results", *parts) for f in home.rglob("*") if f.is_file()]
    cases = [(file, how) for file in needed for how in SPOILERS]
    cases += [(folder / "report.html", "flipped"), (folder / "attempt.parquet", "emptied")]
    assert len(cases) > 60 and verify(store).damage == []
    for file, how in cases:
        content = file.read_bytes()
        SPOILERS[how](file)
        assert [(d.audit_id, d.fault.path) for d in verify(store).damage] == [
            (history.failed, file)
        ]
        file.write_bytes(content)


def test_every_bit_of_a_manifest_counts(history):
    folder = part(history, history.passed, "tiles")
    for at in range((folder / "manifest.json").stat().st_size):
        flip(folder / "manifest.json", at)
        assert not checksums_match(folder)
        flip(folder / "manifest.json", at)
    assert checksums_match(folder)


def test_whole_files_under_another_name_are_damage(history):
    for ours, theirs in (
        [results(history, audit_id) for audit_id in (history.failed, history.passed)],
        [part(history, audit_id, "tiles") for audit_id in (history.failed, history.passed)],
    ):
        ours.rename(history.folder / "aside")
        shutil.copytree(theirs, ours)
        ran = history.woe("verify")
        assert (ran.code, f"{ours / 'manifest.json'} belongs to" in ran.out) == (1, True)
        shutil.rmtree(ours)
        (history.folder / "aside").rename(ours)


@pytest.mark.parametrize(
    ("name", "how"),
    [("evidence.parquet", "flipped"), ("audits.parquet", "emptied"), ("manifest.json", "lost")],
)
def test_a_damaged_table_costs_only_its_own_audit(history, name, how):
    file = results(history, history.failed, name)
    SPOILERS[how](file)
    ids, said = shown(history, "evidence")
    assert ids == {history.passed}
    assert str(file) in said and f"`woe forget {history.failed}`" in said
    query = "select name, status, verdict from audits where audit_id = ?"
    assert history.sql(query, history.failed) == [("loans", "damaged", None)]
    refused = history.woe("report", history.failed, "--out=r.html")
    assert (refused.code, str(file) in refused.err) == (2, True)
    assert history.woe("status", "--gate").code == 3
    assert history.sign(history.failed).code == 2
    assert "in 0 folders" in history.woe("prune").out
    audit = history.audit(seed=2)
    assert audit["report"]
    query = "select distinct baseline_id from drift where audit_id = ?"
    assert history.sql(query, audit["audit_id"]) == [(history.passed,)]
    assert history.woe("forget", history.failed, "--yes").code == 0
    assert history.woe("verify").code == 0


@pytest.mark.parametrize(
    ("kind", "view"), [("tiles", "attributions"), ("selections", "selections")]
)
def test_a_lost_cache_file_costs_one_view_of_one_audit_until_it_is_rebuilt(history, kind, view):
    expected = history.sql(f"from {view} where audit_id = ? order by all", history.passed)
    (file := part(history, history.passed, kind) / f"{kind}.parquet").unlink()
    ids, said = shown(history, view)
    assert ids == {history.failed}
    assert str(file) in said and "run that audit again" in said
    assert shown(history, "evidence")[0] == {history.passed, history.failed}
    history.audit()
    assert history.sql(f"from {view} where audit_id = ? order by all", history.passed) == expected


@pytest.mark.parametrize("how", ["flipped", "emptied"])
def test_a_damaged_attempt_leaves_the_history_readable(history, how):
    assert history.attempt(hypotheses={"too many": {"top_k": 9}}).code == 2
    ((refused,),) = history.sql("select audit_id from audits where status = 'failed'")
    file = history.store / "audits" / refused / "attempt.parquet"
    if how == "flipped":
        flip(file, file.read_bytes().index(b"loans"))
    else:
        file.write_bytes(b"")
    ran = history.woe("sql", "history", "--format", "json")
    outcomes = {line["audit_id"]: line["outcome"] for line in json.loads(ran.out)}
    assert (outcomes[refused], outcomes[history.failed]) == ("damaged", "fail")
    assert history.woe("forget", refused, "--yes").code == 0


def test_connecting_reads_each_file_once_until_it_changes(history, monkeypatch):
    read, digest = [], manifests.file_digest
    monkeypatch.setattr(manifests, "file_digest", lambda path: read.append(path) or digest(path))
    monkeypatch.setattr(verified, "SETTLED_NS", 0)
    history.sql("from audits")
    assert len(read) == len(set(read)) > 30
    read.clear()
    history.sql("from audits")
    assert read == []
    flip(results(history, history.failed, "verdicts.parquet"))
    assert shown(history, "verdicts")[0] == {history.passed}


@pytest.mark.parametrize("finder", ["verify", "report", "audit"])
def test_decay_that_changes_no_time_is_found_by_whatever_reads_the_table(
    history, monkeypatch, finder
):
    monkeypatch.setattr(verified, "stamp_of", lambda files: manifests.digest(list(files)))
    history.sql("from audits")
    flip(results(history, history.failed, "shares.parquet"))
    if finder == "audit":
        query = "select distinct baseline_id from drift where audit_id = ?"
        assert history.sql(query, history.audit(seed=2)["audit_id"]) == [(history.passed,)]
    else:
        options = (history.failed, "--out=r.html") if finder == "report" else ()
        assert history.woe(finder, *options).code != 0
    assert history.failed not in shown(history, "shares")[0]


def test_format_1_is_said_to_have_no_checksums_and_its_damage_does_not_spread(logged):
    shutil.unpack_archive(Path(__file__).with_name("format_1.zip"), logged.store)
    ran = logged.woe("verify")
    assert (ran.code, "Format 1 kept no checksums" in ran.out) == (0, True)
    first, second = sorted(shown(logged, "evidence")[0])
    table = read_table(results(logged, first, "audits.parquet"), ["as_of", "name", "owner"])
    assert table.to_pylist() == [{"as_of": None, "name": "loans", "owner": None}]
    assert read_table(results(logged, first, "audits.parquet"), ["owner"]).to_pylist() == [
        {"owner": None}
    ]
    results(logged, first, "evidence.parquet").write_bytes(b"")
    assert shown(logged, "evidence")[0] == {second}
    assert logged.woe("verify").code == 1
