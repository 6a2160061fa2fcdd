"""After an erasure no file of the store has the person, and everyone else is as they were."""

import json
import shutil
import sqlite3
import subprocess
import threading
import zipfile
from contextlib import closing
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from pyarrow import feather

from support.disk import FullDisk, KilledDisk
from support.logged import FAILING
from support.project import LOCAL, loans
from support.web import Client
from woe_lib.audit.erasure.run import erase
from woe_lib.flows.serving import serve
from woe_lib.hashing import digest
from woe_lib.report.pack import schedule_gaps
from woe_lib.sql import queries
from woe_lib.store import seals
from woe_lib.store.attempts import attempting
from woe_lib.store.history import attempts
from woe_lib.store.layout import Store
from woe_lib.store.log import append, appending, read_log
from woe_lib.store.manifests import write_manifest
from woe_lib.store.quotes import Quotes
from woe_lib.store.signoffs import table_digests
from woe_lib.store.verify import verify

ROWS = ("evidence", "attributions", "selections", "shares", "row_values", "audited_rows")
ROWS += ("wrong_reasons",)
TOTALS = ("verdicts", "segments", "reasons", "latest_audits")


def decoded(path):
    """All that a file holds, as text."""
    if path.suffix in (".parquet", ".arrow"):
        table = pq.read_table(path) if path.suffix == ".parquet" else feather.read_table(path)
        chunks = (chunk for column in table.columns for chunk in column.chunks)
        levels = [c.dictionary.to_pylist() for c in chunks if isinstance(c, pa.DictionaryArray)]
        return repr((table.to_pydict(), levels))
    if path.suffix in (".npy", ".npz"):
        held = np.load(path)
        return repr([a.tolist() for a in (held.values() if path.suffix == ".npz" else [held])])
    return path.read_bytes().decode("latin-1")


def holding(folder, *texts):
    files = (path for path in folder.rglob("*") if path.is_file())
    return [str(p.relative_to(folder)) for p in files if any(map(decoded(p).__contains__, texts))]


def others(project, row_id):
    rows = [project.sql(f"from {view} where row_id != ? order by all", row_id) for view in ROWS]
    return repr((rows, [project.sql(f"from {view} order by all") for view in TOTALS]))


def erased(project, row_id, *options):
    return project.woe("erase", row_id, "--by", "Privacy", "--yes", *options)


@pytest.mark.parametrize(
    ("message", "row_id", "expected"),
    [
        (
            'Worst: row "7" logged 0.5, model 0.25; row "8" logged 1.',
            "7",
            'Worst: [erased]; row "8" logged 1.',
        ),
        (
            'Worst: row "8" logged 1; row "a;b" logged 0.5.',
            "a;b",
            'Worst: row "8" logged 1; [erased].',
        ),
        ("Far, against -1.234 to 1e+06.", "7", "Far, against -1.3 to 1e+06."),
        ("Far, against 12.3 to 77.7731; so.", "7", "Far, against 12.3 to 77.7731; so."),
        ("Far, against 12.3 to 77.7731; so.", None, "Far, against 12 to 78; so."),
        ("7 of 70 rows fall short.", "7", "7 of 70 rows fall short."),
        ("A-1000, A-10001 and A-1000-2.", "A-1000", "[erased], A-10001 and A-1000-2."),
        ('"x" in 2 rows, such as "Rue", "Way".', "7", '"x" in 2 rows, such as [erased], "Way".'),
        (
            "1e+06 rows, such as 1e+06 against 0 to 9.",
            "7",
            "1e+06 rows, such as [erased] against 0 to 9.",
        ),
        (
            '"x", such as "a", "b"; row "8" logged 0.5. So.',
            None,
            '"x", such as [erased]; [erased]. So.',
        ),
    ],
)
def test_only_the_quotation_goes(message, row_id, expected):
    assert Quotes(row_id, {"Rue", "1e+06"}).without(message) == expected


@pytest.mark.slow
def test_a_person_goes_from_everywhere_and_the_rest_stays(project, in_process):
    table = loans(60).assign(id=lambda rows: "APP-" + rows["id"], score=0.5, ssn="900-55-1234")
    table["told"] = np.where(table.index % 7, "income", "noise")
    table.loc[7, ["income", "score"]] = 123456.789, 0.987654
    project.save(
        table[:40].assign(region=table["region"].mask(table.index == 7, "Atlantis")), "m.csv"
    )
    project.save(table)
    data = {"audit": "m.csv", "score": "score", "drop": ["ssn"], "segments": ["age"]}
    spec = {"data": data, "model": {"train": "decision_tree"}, "runs": 4, "output": "Yes"}
    spec["explainers"] = {"lime": {"method": "lime", "samples": 60}}
    spec["hypotheses"] = {"letters": {"reference": {"columns": ["told"]}, "sign": "positive"}}
    whole, few = (project.audit(rows=rows, **spec)["audit_id"] for rows in ("all", 3))
    signed = project.woe("sign", whole, "--by=V", "--decision=approve", "--note=Fine")
    error = 'row APP-00007 of column "reason" holds "x"'
    with pytest.raises(ValueError, match="APP"), attempting(Store(project.store), name="loans"):
        raise ValueError(error)
    (project.store / "alerts").mkdir()
    (project.store / "alerts" / "a.json").write_text(json.dumps({"waiting": [f"CRASHED\n{error}"]}))
    person, before = (
        ("APP-00007", "123456.789", "Atlantis", "0.987654"),
        others(project, "APP-00007"),
    )
    assert len(holding(project.store, *person)) > 20
    assert holding(project.store, "900-55") == []
    assert project.sql("from wrong_reasons where row_id = 'APP-00007'")

    assert erased(project, "APP-00007", "--note", "For APP-00007.").code == 2
    ran = erased(project, "APP-00007")
    assert (ran.code, "fitted on this person" in ran.out) == (0, True), ran.err
    assert holding(project.store, *person) == []
    assert others(project, "APP-00007") == before
    assert project.woe("verify", "--receipt", signed.out.split()[-1]).code == 0
    assert "1 row erased" in (project.store / "audits" / whole / "report.html").read_text()
    assert [project.woe("row", i, "--audit", few).code for i in ("APP-00007", "APP-00008")] == [
        2,
        0,
    ]
    ran = project.woe("replay", whole, "--workers", 1)
    assert (ran.code, "1 of its 40 rows cannot" in ran.out) == (0, True), ran.out + ran.err

    # This one is only in the training data.
    assert [erased(project, "APP-00050").code for _ in "ab"] == [0, 2]
    assert holding(project.store, "APP-00050") == []
    # What was left of the cache does not pass for the whole.
    again = project.audit(rows="all", **spec)
    ids, values = project.values(again)
    assert np.array_equal(np.delete(values, 7, 0), project.values({"audit_id": whole})[1])
    assert (len(ids), project.woe("verify").code) == (40, 0)


@pytest.mark.slow
def test_a_value_that_one_person_had_goes_and_the_figures_stay(project, in_process):
    table = loans(80).assign(branch=["A", "B"] * 40)
    table.loc[[6, 70], "income"] = 97.7731, 9000
    table.loc[[70, 71], "branch"] = "Atlantis", "Lemuria"
    project.save(table[:60])
    project.save(table[60:], "m.csv")
    audit_id = project.audit(
        data={"audit": "m.csv", "segments": ["branch"], "drop": ["branch"]},
        model={"train": "decision_tree"},
        rows="all",
        runs=2,
        as_of="2020-01-01",
        retain_days=30,
    )["audit_id"]
    signed = project.woe("sign", audit_id, "--by=V", "--decision=approve", "--note=Fine")
    verifying = ("verify", "--receipt", signed.out.split()[-1])
    ((message,),) = project.sql("select message from findings where code = 'out_of_range'")
    assert "to 98 (rounded outward)" in message

    def totals():
        return repr([project.sql(f"from stored.{name}") for name in ("segments", "reason_rates")])

    for name, options in {"bare": [], "rows": ["--with-rows"]}.items():
        assert project.woe("pack", "loans", "--out", f"{name}.zip", *options).code == 0
        shutil.unpack_archive(project.folder / f"{name}.zip", folder := project.folder / name)
        assert bool(holding(folder, "Atlantis", "Lemuria")) == (name == "rows")
        assert len(holding(folder, "branch,A,")) == 2

    before = totals()
    assert "fitted on this person" not in erased(project, "00070").out
    assert "fitted on this person" in erased(project, "00006").out
    assert holding(project.store, "Atlantis", "97.7731") == []
    assert totals() == before.replace("Atlantis", "[erased]") != before
    assert project.woe(*verifying).code == 0
    assert project.woe("prune").code == 0
    assert (holding(project.store, "Lemuria"), project.woe(*verifying).code) == ([], 0)

    whole = shutil.copytree(project.store, project.folder / "whole")
    for edit in (
        ("segments", "value", "A"),
        ("segments", "supported", 99),
        ("reason_rates", "rest_rate", 0.5),
    ):
        forge(Store(project.store), audit_id, edit[0], all_set_to(*edit[1:]))
        assert "by more than an erasure" in project.woe(*verifying).out, edit
        shutil.rmtree(project.store)
        shutil.copytree(whole, project.store)


@pytest.mark.slow
@pytest.mark.parametrize(("released", "row_id"), [(1, "00009"), (2, "00002")])
def test_a_person_goes_from_a_store_of_an_earlier_release(project, released, row_id):
    shutil.unpack_archive(Path(__file__).with_name(f"format_{released}.zip"), project.store)
    query = "select max(abs(value)) from attributions where row_id = ?"
    own = {1: ("37.35", "21.93"), 2: ("19.64", "-2.466")}[released]
    texts = (f"'{row_id}'", f'"{row_id}"', f"Row {row_id}", repr(project.sql(query, row_id)[0][0]))
    texts += tuple(f"{a}{value}{b}" for value in own for a, b in (" ,", "[,", " ]", "''"))
    before = others(project, row_id)
    assert len(holding(project.store, *texts)) > 10
    assert erased(project, row_id).code == 0
    assert (holding(project.store, *texts), others(project, row_id)) == ([], before)
    assert project.woe("verify").code == 0
    ((latest,),) = project.sql("select audit_id from latest_audits")
    ran = project.woe("replay", latest, "--workers", 1)
    assert (ran.code, "What can be compared repeats" in ran.out) == (0, True), ran.out + ran.err
    assert project.woe("pack", "loans", "--out", "old.zip").code == 0


def test_a_seal_is_computed_as_it_always_was(project):
    """A change in how DuckDB writes a line would make every erased audit look edited."""
    shutil.unpack_archive(Path(__file__).with_name("format_2.zip"), project.store)
    folder = Store(project.store).folder("20270101-045713-f1fccc")
    assert digest(seals._people(folder))[:16] == "16a2eefbbb371792"


def forge(store, audit_id, name, change):
    """Edits a table, and then does all else that an erasure does."""
    folder = store.folder(audit_id)
    before = table_digests(folder.results)
    pq.write_table(change(pq.read_table(folder.table(name))), folder.table(name))
    (folder.results / "manifest.json").unlink()
    write_manifest(folder.results, audit_id, format=2)
    rewrote = {f"{name}.parquet": before[f"{name}.parquet"]}
    with appending(store) as log:
        results = digest(table_digests(folder.results))
        append(
            store,
            log,
            replace(log.entries[-1], decision="erased", results=results, rewrote=rewrote),
        )


def all_set_to(column, value):
    return lambda t: t.set_column(t.column_names.index(column), column, pa.repeat(value, len(t)))


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("verdicts", all_set_to("status", "pass")),
        ("findings", all_set_to("status", "pass")),
        ("evidence", all_set_to("verdict", "supported")),
        ("evidence", lambda table: table.filter(pc.field("hypothesis") != "fair")),
    ],
)
def test_an_edit_that_is_logged_as_an_erasure_fails_the_receipt(history, name, change):
    receipt = history.sign(history.failed).out.split()[-1]
    forge(Store(history.store), history.failed, name, change)
    ran = history.woe("verify", "--receipt", receipt)
    assert (ran.code, "what was signed" in ran.out) == (1, True)


@pytest.mark.usefixtures("blank_reports")
def test_an_erasure_waits_for_a_running_audit_and_expiry_refuses(history):
    history.audit(as_of="2020-01-01", retain_days=30)
    store, told = Store(history.store), threading.Event()
    terms = {"by": "Privacy", "note": None, "waiting": lambda _: told.set()}
    with attempting(store, name="other"):
        assert "is still running" in history.woe("prune").err
        (thread := threading.Thread(target=erase, args=(store, "1"), kwargs=terms)).start()
        assert told.wait(60) and read_log(store).entries == []
    thread.join()
    assert history.sql("select distinct row_id from attributions order by all") == [("0",), ("2",)]


def test_expiry_keeps_the_totals_the_report_and_what_a_later_audit_shares(logged, blank_reports):
    today, spec = datetime.now(UTC).date(), {"retain_days": 30, "hypotheses": FAILING}
    days = (str(today - timedelta(days=age)) for age in (31, 30))
    old, kept = (logged.audit(as_of=day, **spec)["audit_id"] for day in days)
    receipt = logged.sign(old).out.split()[-1]
    verdicts = logged.sql("from verdicts order by all")
    runs = logged.sql("from attributions where audit_id = ? order by all", kept)
    assert f"{old} would expire" in logged.woe("prune", "--dry-run").out
    assert [f"{old} have expired" in logged.woe("prune").out for _ in "ab"] == [True, False]
    assert logged.sql("from verdicts order by all") == verdicts
    assert logged.sql("from attributions order by all") == runs
    assert {line for view in ROWS for line in logged.sql(f"select audit_id from {view}")} == {
        (kept,)
    }
    assert "have expired" in (logged.store / "audits" / old / "report.html").read_text()
    assert "have expired" in logged.woe("replay", old).err
    assert logged.woe("verify", "--receipt", receipt).code == 0
    between = logged.audit(as_of=str(today - timedelta(days=31)), **spec)
    assert any("have expired" in finding["message"] for finding in between["findings"])


@pytest.mark.slow
@pytest.mark.parametrize("stop", ["kill", "full disk"])
@pytest.mark.parametrize("command", [("erase", "1", "--by=Privacy", "--yes"), ("prune",)])
def test_a_stop_at_any_write_loses_nothing_and_a_rerun_finishes(
    logged, monkeypatch, blank_reports, command, stop
):
    monkeypatch.setattr("woe_lib.audit.erasure.run.page_html", lambda *_: "<p>Drawn again")
    monkeypatch.setattr("woe_lib.store.verified.SETTLED_NS", 0)
    audit_id = logged.audit(as_of="2020-01-01", retain_days=30)["audit_id"]
    logged.sign(audit_id)
    start = shutil.copytree(logged.store, logged.folder / "start")

    def state(store):
        """Every file but those with a time in them, or that only save time."""
        files = (path for path in store.rglob("*") if path.is_file())
        lasting = (p for p in files if "signoffs" not in p.parts and p.name != "verified.txt")
        return {p.relative_to(store): p.read_bytes() for p in lasting if ".tmp" not in p.name}

    with KilledDisk(logged.store, logged.folder / "states").watching() as disk:
        assert logged.woe(*command).code == 0
    expected, seen, results = state(logged.store), [], Path("audits", audit_id, "results")
    either = [table_digests(store / results) for store in (start, logged.store)]
    for point, (kind, path) in enumerate(disk.operations, 1):
        store = disk.states[point - 1]
        if stop == "full disk":
            # Within a draft, the first file stands for all: a failure removes the draft whole.
            if kind in ("unlink", "rmdir") or (".tmp" in path.parent.name and path.parent in seen):
                continue
            seen.append(path.parent)
            store = shutil.copytree(start, logged.folder / f"full-{point}")
            with FullDisk(store, point).watching():
                assert logged.woe(*command, "--store", store).code in (0, 1)
        assert verify(Store(store)).damage == [], (kind, path)
        assert table_digests(Store(store).folder(audit_id).results) in either
        if (
            outline := {p for p in state(store) if ".tmp" not in str(p)},
            kind == "replace",
        ) not in seen:
            seen.append((outline, kind == "replace"))
            assert logged.woe(*command, "--store", store).code in (0, 2)
            assert (state(store), verify(Store(store)).damage) == (expected, []), (kind, path)
    assert len(disk.operations) > 50


@pytest.mark.slow
def test_a_person_or_everyone_goes_from_prefects_history_and_the_pages(project):
    table = loans(40).assign(id=lambda rows: "APP_" + rows["id"], score=0.5)
    table.loc[7, "score"] = 7.654321
    project.save(table)
    data = {"audit": "loans.csv", "score": "score"}
    spec = project.spec(
        data=data,
        model={"train": "decision_tree"},
        rows="all",
        runs=2,
        as_of="2020-01-01",
        retain_days=30,
    )
    with project.start("audit", spec, *LOCAL[1:]) as job:
        assert job.communicate() and job.returncode == 0
    assert holding(project.store / "prefect", "7.654321")
    whole = shutil.copytree(project.store, project.folder / "whole")
    assert erased(project, "APP_00007").code == 0
    assert holding(project.store, "APP_00007", "_00007", "7.654321") == []
    with closing(sqlite3.connect(project.store / "prefect" / "prefect.db")) as database:
        assert database.execute("select min(json_valid(data)) from artifact").fetchone() == (1,)

    shutil.rmtree(project.store)
    whole.rename(project.store)
    assert serve._expire(Store(project.store))
    assert (
        holding(
            project.store, "APP_", "APP\\_", "7.654321", *map(" {},".format, table["income"][1:4])
        )
        == []
    )
    client, ((audit_id,),) = Client(project.store), project.sql("select audit_id from audits")
    for address in ("", "/rows"):
        assert "have expired" in client.page(f"/audits/{audit_id}{address}").text
    assert "have expired" in client.get(f"/audits/{audit_id}/rows/APP_00001").text
    for address in ("/", f"/compare/{audit_id}/{audit_id}", f"/audits/{audit_id}/history"):
        client.page(address)
    assert {project.woe("sql", name).code for name in queries("reports")} == {0}


def test_a_pack_checks_out_and_has_people_only_when_asked(project, in_process, blank_reports):
    project.save(loans(40).assign(id=lambda rows: "APP-" + rows["id"], score=0.5))
    spec = {"data": {"score": "score"}, "model": {"train": "decision_tree"}, "runs": 3}
    audit_id = project.audit(as_of="2025-11-30", **spec)["audit_id"]
    signed = project.woe("sign", audit_id, "--by=<b>V", "--decision=approve", "--note==1+1")
    for name, options in {
        "bare": ["--to=2025-12-31"],
        "rows": ["--with-rows"],
        "none": ["--from=2026-01-01"],
    }.items():
        assert project.woe("pack", "loans", "--out", f"{name}.zip", *options).code == 0
        with zipfile.ZipFile(project.folder / f"{name}.zip") as archive:
            archive.extractall(folder := project.folder / name)
        subprocess.run(["sha256sum", "--quiet", "-c", "SHA256SUMS"], cwd=folder, check=True)
        assert (folder / "audits" / audit_id / "verdicts.csv").exists() == (name != "none")
        assert bool(holding(folder, "APP-")) == (name == "rows")
        assert sorted(holding(folder, signed.out.split()[-1])) == ["index.html", "signoffs.csv"]
        assert not holding(folder, ",=1+1") and "<b>V" not in (folder / "index.html").read_text()
    assert 'Did you mean "loans"' in project.woe("pack", "loan", "--out", "x.zip").err


def test_a_gap_is_a_scheduled_time_with_no_audit_before_the_next(logged, blank_reports):
    logged.audit(schedule="0 6 * * *")
    (audit,) = attempts(Store(logged.store))
    ran = {1: "completed", 2: "completed", 4: "failed", 6: "completed", 8: "completed"}
    own = [
        replace(audit, status=status, started_at=datetime(2025, 3, day, 6, 1, tzinfo=UTC))
        for day, status in ran.items()
    ]
    gaps = schedule_gaps(own, date(2025, 3, 1), date(2025, 3, 10))
    assert [(g.first.day, g.last.day, g.missed) for g in gaps] == [(3, 5, 3), (7, 7, 1), (9, 10, 2)]
