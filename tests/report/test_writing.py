"""When and where the page and the summary are written."""

import io
import json

import pytest
from rich.console import Console

from support.project import LOCAL
from woe_lib.report import words
from woe_lib.report.terminal import print_summary
from woe_lib.store.attempts import attempting
from woe_lib.store.layout import AuditFolder, Store


def test_the_default_is_the_latest_audit(weekly, tmp_path):
    ran = weekly.project.woe("report", "--out", tmp_path / "out.html")
    assert ran.code == 0 and weekly.ids[-1] in ran.out
    assert (tmp_path / "out.html").read_text("utf-8") == weekly.html()


def test_later_audits_do_not_change_a_report(weekly, tmp_path):
    weekly.project.woe("report", weekly.ids[0], "--out", tmp_path / "out.html")
    assert (tmp_path / "out.html").read_text("utf-8") == weekly.html(0)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (("../nothing", "--out", "out.html"), 'has no audit "../nothing"'),
        (("--out", "absent/out.html"), "--out names absent/out.html"),
        (("--out", "."), "Is a directory"),
        (("--out", "out.html", "--store", "empty"), "has no completed audit"),
    ],
)
def test_refusals(weekly, arguments, said):
    ran = weekly.project.woe("report", *arguments)
    assert ran.code == 2 and said in ran.err
    assert not (weekly.project.folder / "out.html").exists()


def test_an_unfinished_audit_has_no_report(project):
    with attempting(Store.open(project.store), name="loans") as attempt:
        ran = project.woe("report", attempt.folder.audit_id, "--out", "out.html")
    assert ran.code == 2 and "has not finished" in ran.err


def test_a_page_that_cannot_be_written_leaves_the_audit_whole(project, monkeypatch, caplog):
    monkeypatch.setattr(AuditFolder, "report", project.folder / "absent" / "report.html")
    ran = project.woe("audit", project.spec(), *LOCAL, "--json")
    outcome = json.loads(ran.out)
    assert (ran.code, outcome["report"]) == (0, "")
    assert f"woe report {outcome['audit_id']} --out" in caplog.text
    assert project.sql("select status from audits") == [("completed",)]


@pytest.mark.parametrize("width", [80, 120])
def test_the_summary_fits_and_has_the_verdicts(weekly, width):
    console = Console(file=io.StringIO(), width=width)
    print_summary(weekly.results(), console)
    *lines, report = console.file.getvalue().splitlines()
    assert lines[0].startswith("FAIL  loans")
    assert max(map(len, lines)) <= width
    assert report.endswith(f"{weekly.ids[-1]}/report.html")
    shown = [(*cells[:4], *cells[6:8]) for cells in (x.replace("=", "").split() for x in lines)]
    query = """
        select hypothesis, explainer, upper(status), supported || '/' || row_count,
            plus_infinite::text, minus_infinite::text
        from verdicts where audit_id = ?
    """
    assert set(weekly.sql(query)) <= set(shown)


@pytest.mark.parametrize(
    ("share", "shown"),
    [(0, "0%"), (1e-6, "0.0001%"), (0.005, "0.5%"), (0.1, "10%"), (0.9999, "99.99%"), (1, "100%")],
)
def test_a_share_never_rounds_to_none_or_all(share, shown):
    assert words.percent(share) == shown
