"""What a reader is told first, and what stays true when a report is read later."""

import io
import json
import re
import shlex
import shutil
from dataclasses import replace
from datetime import date
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from rich.console import Console

from support.project import SPEC, Project
from support.reading import card, texts
from support.web import Client
from woe_lib.report import words
from woe_lib.report.changes import spec_changes
from woe_lib.report.first_screen import first_screen
from woe_lib.report.markdown import findings_markdown, summary_markdown
from woe_lib.report.page import embedded_report, page_html
from woe_lib.report.terminal import print_summary
from woe_lib.spec.audit import Spec
from woe_lib.spec.stored import as_stored
from woe_lib.store.gate import gate_of
from woe_lib.store.layout import Store
from woe_lib.store.signoffs import sign
from woe_lib.store.stored_audit import StoredAudit


def test_the_prohibited_feature_and_the_people(lender, opened):
    page = opened(lender.html(0))
    [(people,)] = lender.project.sql(
        "select people from answers where audit_id = ? and question = 'permitted'", lender.ids[0]
    )
    first = texts(page.locator("#worst .finding"))[0]
    assert "Prohibited reasons were given: age" in texts(page.locator("#verdict"))[0]
    assert f"{people} of 400 rows" in first
    assert "WoE" not in " ".join(texts(page.locator("#verdict, .intro, .split, #grid")))
    assert "held-out" not in texts(page.locator("header"))[0]
    assert "not compared with production's" in texts(page.locator("#unchecked"))[0]

    commands = [text for text in texts(page.locator("code")) if text.startswith("woe sql")]
    assert commands and all(text.endswith(f"--audit {lender.ids[0]}") for text in commands)
    query = '"select distinct audit_id from latest_audits" --format csv'
    ran = lender.project.woe(*shlex.split(commands[0].replace("prohibited_reasons", query))[1:])
    assert ran.out.split() == ["audit_id", lender.ids[0]]


def test_a_loosened_tolerance_is_not_an_improvement(lender, opened):
    page = opened(lender.html())
    [changes], [verdict] = (texts(page.locator(part)) for part in ("#changes", "#verdict"))
    assert "since the audit as of 31 Jan 2025" in changes
    assert "hypotheses.no_age.tolerance 0.0 (the default) → 0.99 loosened" in changes
    assert "The model did not improve" in changes
    assert "easier than last time, and the model is the same" in verdict
    assert page.locator("#spec").text_content() == (
        (lender.project.folder / "audit.yaml").read_text()
    )


@pytest.mark.parametrize(
    ("given", "defaults"),
    [
        ({}, {"tolerance": 0.1, "min_agreement": 0.8}),
        ({"match": "excludes", "reference": ["a"]}, {"tolerance": 0, "min_agreement": 1}),
        ({"reference": {"columns": ["a"]}}, {"tolerance": 0, "min_agreement": 0.8}),
    ],
)
@pytest.mark.parametrize("key", ["tolerance", "min_agreement"])
@pytest.mark.parametrize("value", [0.05, 0.1, 0.5, 0.8, 0.9])
def test_a_limit_is_compared_with_its_real_default(given, defaults, key, value):
    def record(**limits):
        own = {"explainers": {"exact": {"method": "tree_shap"}}}
        own |= {"hypotheses": {"h": given | {"top_k": 1} | limits}}
        spec = Spec.parse(SPEC | own, "the spec")
        return SimpleNamespace(spec=spec, spec_json=json.dumps(as_stored(spec)))

    [change], default = spec_changes(record(), record(**{key: value})), defaults[key]
    assert change.before == f"{default:.1f} (the default)"
    assert change.loosened == (value > default if key == "tolerance" else value < default)


def test_the_suggested_budget_is_the_one_that_the_chart_marks(weekly, opened):
    page = opened(weekly.html(0))
    [budget] = texts(card(page, "forecast", "lime", "stability").locator("code"))
    assert budget in texts(page.locator("#worst .finding", has_text="stability / lime"))[0]


def test_an_exception_shows_and_the_verdict_stays(lender, opened, tmp_path):
    store = Store.open(shutil.copytree(lender.project.store, tmp_path / "store"))
    terms = {"code": "prohibited_reasons", "until": date(2999, 1, 1)}
    sign(store, lender.ids[0], by="Ada <b>", decision="exception", note="Until v2", **terms)
    folder = store.folder(lender.ids[0])
    assert "reasons: let through by an exception until 1 Jan 2999" in page_html(store, folder)
    for warned in gate_of(StoredAudit(store, folder)).findings:
        terms |= {"code": warned.code}
        sign(store, lender.ids[0], by="Ada <b>", decision="exception", note="Until v2", **terms)
    page = opened(page_html(store, store.folder(lender.ids[0])))
    [verdict] = texts(page.locator("#verdict"))
    assert "FAIL" in verdict and "An exception covers every failure" in verdict
    assert set(texts(page.locator("#worst .exception"))) == {
        "Exception until 2999-01-01, by Ada <b>: Until v2"
    }
    assert "Sign-off" in texts(page.locator("#record"))[0]


def test_embedded_it_links_rows_and_earlier_audits(lender):
    store = Store.open(lender.project.store)
    links = {"row_url": "/rows/{}".format, "audit_url": "/audits/{}".format}
    body = embedded_report(store, store.folder(lender.ids[1]), **links)
    assert body.startswith('<div class="report">')
    assert f'href="/audits/{lender.ids[0]}"' in body and 'href="/rows/0' in body


def test_dark_mode_and_no_name_broken_on_a_phone(lender, opened):
    page = opened(lender.html())
    broken = """() => {
        const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), found = [];
        for (let node; (node = walker.nextNode()); )
            for (const word of node.data.matchAll(/\\b[A-Za-z]{2,20}(?![A-Za-z0-9])/g)) {
                const range = new Range();
                range.setStart(node, word.index);
                range.setEnd(node, word.index + word[0].length);
                const tops = new Set([...range.getClientRects()].map(box => box.top));
                if (tops.size > 1) found.push(word[0]);
            }
        return found;
    }"""
    assert page.evaluate(broken) == []
    paper = "getComputedStyle(document.body).backgroundColor"
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(paper) == "rgb(18, 24, 31)"
    page.emulate_media(media="print")
    assert page.evaluate(paper) == "rgb(255, 255, 255)"


def test_rows_with_their_own_numbers_of_runs(project):
    audit = project.audit(
        runs="auto", rows=40, explainers={"lime": {"method": "lime", "samples": 300}}
    )
    [(fewest, most)] = project.sql("select min(runs), max(runs) from evidence")
    assert fewest < most
    assert f"each in {fewest} to {most} runs" in Path(audit["report"]).read_text("utf-8")


def test_the_artifacts_have_every_check_and_lead_to_the_report(lender):
    results = lender.results(0)
    lines = findings_markdown(results).splitlines()
    assert len(lines) == len(results.findings)
    assert lines[0].startswith("- **FAIL: prohibited_reasons**") and "Given: age." in lines[0]
    summary = summary_markdown(results, "http://127.0.0.1:4201/audits/x")
    assert "[Open the report](http://127.0.0.1:4201/audits/x)" in summary
    assert "PASS (by construction)" in summary


def test_format_1_is_drawn(tmp_path, opened):
    store = Project(tmp_path).store
    shutil.unpack_archive(Path(__file__).parents[1] / "store" / "format_1.zip", store)
    store = Store.open(store)
    latest = max((f for f in store.folders() if f.completed), key=lambda f: f.started_at)
    page = opened(page_html(store, latest))
    assert page.locator(".timeline .badge").count() == 2
    assert not any(words.NOTHING in text for text in texts(page.locator("#worst, #grid")))


def test_every_renderer_opens_with_the_same_lines_and_the_cause_first(weekly, opened):
    results, console = weekly.results(), Console(file=io.StringIO(), width=120)
    screen = first_screen(results)
    assert screen.lead == "An input has gone constant."
    assert ('"income" has one value' in screen.detail, "runs the feed" in screen.action) == (
        True,
        True,
    )
    assert screen.lines[0][::3] == ("No", "new")
    [steady] = [line for line in screen.lines if "last time" in line.question]
    assert steady.detail == "Follows from the fault in income."
    print_summary(results, console)
    page = " ".join(texts(opened(weekly.html()).locator("#verdict, #answers")))
    for shown in (console.file.getvalue(), summary_markdown(results), page):
        places = [shown.index(each) for each in (screen.lead, *(x.question for x in screen.lines))]
        assert places == sorted(places)
    assert not re.search("WoE|SHAP|`|interval", " ".join(screen.as_lines()))


def test_a_pass_under_a_loosened_limit_says_so(lender):
    said = '"no_age" passes under a limit that was stricter in January 2025.'
    assert said in first_screen(lender.results()).caveats


def test_a_loosened_limit_shows_on_every_page(lender):
    client, audit = Client(lender.project.store), f"/audits/{lender.ids[1]}"
    tabs = ("", "/rows", "/history", "/downloads", "/sign", f"/rows/{lender.results().row_ids[0]}")
    for address in ("/", "/compare/{}/{}".format(*lender.ids), *(audit + tab for tab in tabs)):
        assert client.page(address).text.count('"no_age" passes under a limit') == 1, address


@pytest.mark.usefixtures("blank_reports", "in_process")
def test_a_pass_says_what_was_dropped_uncounted_or_overridden(imported):
    values, wrong = np.tile([3.0, 2.0, 1.0], (30, 20, 1)), {"reference": ["f1"]}
    right = {"right": {"reference": ["f0"]}}
    first = imported(values, right | {"gone": {"reference": ["f2"]}, "muted": wrong})
    results = imported(values, right | {"muted": wrong | {"gate": False}}, project=first.project)
    results, month = results.results(), f"{first.results().record.as_of:%B %Y}"
    assert results.record.verdict == "pass"
    assert first_screen(results).caveats == [
        f'"gone" is no longer tested, and did not pass in {month}.',
        f'"muted" does not pass and no longer counts, as it did in {month}.',
    ]
    vars(results)["record"] = replace(results.record, spec_text="seed: 7")
    assert "started with seed 0, in place of the usual 7" in first_screen(results).caveats[-1]


@pytest.mark.usefixtures("blank_reports", "in_process")
def test_one_person_and_a_no_that_does_not_count(imported):
    hypotheses = {"steady": {"top_k": 1}, "muted": {"reference": ["f1"], "gate": False}}
    results = imported(np.tile([3.0, 2.0, 1.0], (1, 20, 1)), hypotheses).results()
    assert [line.detail for line in first_screen(results).lines] == [
        "That affects 1 of the 1 person checked. This does not count toward the verdict.",
        "For the 1 person checked.",
    ]
