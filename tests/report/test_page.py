"""The page in Chromium, against the store's views."""

import re
import statistics
from pathlib import Path

import numpy as np
import pytest

from support.project import loans
from support.reading import card, table, texts
from support.web import Client
from woe_lib.analyses import analyses
from woe_lib.text import percent

CELLS = [(e, h) for h in ("stability", "no_age") for e in ("lime", "tree")]
OF_CELL = "where audit_id = ? and explainer = ? and hypothesis = ?"


@pytest.fixture
def page(weekly, opened):
    return opened(weekly.html())


def test_sections_are_in_order_and_every_link_leads_to_one(page):
    ids = [section.get_attribute("id") for section in page.locator("section").all()]
    expected = (
        "verdict answers worst changes variation evidence reasons map segments rows forecast "
        "trends "
        "measures validation checks unchecked record"
    )
    assert [name for name in ids if name not in analyses()] == expected.split()
    for link in page.locator("a").all():
        assert page.locator(link.get_attribute("href")).count() == 1


def test_the_grid_has_the_verdicts(weekly, page):
    query = "select status, supported, row_count, agreement from verdicts " + OF_CELL
    hypotheses = [text.split()[0] for text in texts(page.locator("#grid tbody th"))]
    assert hypotheses == ["no_age", "stability"]
    keys = [(explainer, name) for name in hypotheses for explainer in ("lime", "tree")]
    for shown, key in zip(texts(page.locator("#grid td")), keys, strict=True):
        [(status, supported, rows, agreement)] = weekly.sql(query, *key)
        assert f"{status.upper()} {supported} of {rows} rows supported" in shown
        if key == ("tree", "stability"):
            assert "By construction" in shown
        else:
            figure = re.search(r"Mean agreement ([\d.]+)", shown)[1]
            assert float(figure) == pytest.approx(agreement, abs=0.0051)


def test_histograms_count_every_row_with_the_infinities_apart(weekly, page):
    for key in CELLS:
        matches, woe = np.array(weekly.sql(f"select matches, woe from evidence {OF_CELL}", *key)).T
        shown, finite = card(page, "evidence", *key), woe[np.isfinite(woe)]
        bars = [int(n or 0) for n in texts(shown.locator(".agreement .columns > div"))]
        assert bars == np.histogram(matches, range(0, 21, 2))[0].tolist()
        infinite = [int(n) for n in texts(shown.locator(".infinite b"))]
        assert infinite == [np.isneginf(woe).sum(), np.isposinf(woe).sum()]
        assert len(finite) > 0 or key[0] == "tree"
        if len(finite):
            low, _, high = map(float, texts(shown.locator(".finite .ticks span")))
            bars = [int(n or 0) for n in texts(shown.locator(".finite .columns > div"))]
            assert bars == np.histogram(finite, 8, (low, high))[0].tolist()
            assert sum(bars) == len(finite)
            assert f"median {statistics.median(finite):.2f}" in shown.text_content()


def test_the_picture_of_frequencies_shades_each_row(opened, imported):
    values = np.zeros((3, 10, 3))
    values[:, :, 0] = 1
    values[1, :2, 1] = values[2, :4, 1] = 2
    hypotheses = {"first": {"reference": ["f0"]}}
    page = opened(imported(values, hypotheses).html())
    shown = {
        row.locator("th").text_content(): {
            path.get_attribute("class"): path.evaluate("p => p.getBBox().x")
            for path in row.locator("path").all()
        }
        for row in page.locator(".strips tbody tr").all()
    }
    assert shown == {"f0": {"half": 0, "most": 1, "all": 2}, "f1": {"half": 0, "few": 1}}
    assert texts(page.locator(".strips td.number")) == ["80%", "20%"]


def test_the_map_marks_each_row_by_its_weight(weekly, page):
    for key in CELLS:
        woe = np.array(weekly.sql(f"select woe from evidence {OF_CELL}", *key))
        marks = card(page, "map", *key).locator("use")
        kinds = marks.evaluate_all("marks => marks.map(mark => mark.getAttribute('href'))")
        assert len(kinds) == 260
        assert kinds.count("#always") == np.isposinf(woe).sum()
        assert kinds.count("#never") == np.isneginf(woe).sum()
        assert kinds.count("#negative") == (np.isfinite(woe) & (woe <= 0)).sum()
        colours = marks.evaluate_all("marks => marks.map(mark => mark.getAttribute('class'))")
        verdicts = weekly.sql(f"select verdict from evidence {OF_CELL} order by all", *key)
        assert sorted(colours) == [verdict for (verdict,) in verdicts]
        fills = marks.evaluate_all("marks => marks.map(mark => getComputedStyle(mark).fill)")
        assert len(set(fills)) == len(set(colours)) and "rgb(0, 0, 0)" not in fills


def test_the_prior_the_rival_and_a_missing_test_of_stability_are_stated(opened, imported):
    values = np.tile([3.0, 2.0, 1.0], (5, 20, 1))
    values[:2, :, 1] = 4
    page = opened(
        imported(values, {"top": {"reference": ["f0"], "against": ["f1"], "prior": 0.5}}).html()
    )
    [shown] = texts(card(page, "evidence", "logged", "top"))
    assert "The prior is 0.5" in shown
    assert "(f1), the evidence clearly favours the reference on 3 rows and the rival on 2" in shown
    assert "no hypothesis has reference: mean" in texts(page.locator("#unchecked"))[0]


def test_a_hypothesis_that_applied_to_no_row_is_not_said_to_hold(project, opened):
    project.save(loans().assign(reason=""))
    hypotheses = {
        "any": {"reference": ["income", "debt"], "match": "any", "top_k": 2},
        "issued": {"reference": {"columns": ["reason"]}, "top_k": 1},
    }
    audit = project.audit(data={"drop": ["reason"]}, hypotheses=hypotheses, rows=40)
    page = opened(Path(audit["report"]).read_text("utf-8"))
    verdict, answers, intro = texts(page.locator("#verdict, #answers, .intro"))
    assert "PASS The reasons held up in every test that was made." in verdict
    assert "the letters" in answers.partition("Not tested:")[2]
    assert intro.endswith("Not tested: issued.")


def test_a_small_baseline_is_a_caveat_on_the_first_screen(opened, imported):
    values, top = np.tile([3.0, 2.0, 1.0], (260, 2, 1)), {"top": {"top_k": 1}}
    project = imported(values[:10], top).project
    [changes] = texts(opened(imported(values, top, project=project).html()).locator("#changes"))
    assert "No feature has drifted, but with under 250 rows" in changes


def test_segments_rows_and_forecast_are_the_views(weekly, page):
    key = ("lime", "stability")
    query = f"select value, supported, row_count from segments {OF_CELL} order by agreement"
    shown = [(row[0], row[1]) for row in table(card(page, "segments", *key))]
    assert shown == [(f"region: {v}", f"{s}/{n}") for v, s, n in weekly.sql(query, *key)]

    query = f"select row_id, matches, rivals from evidence {OF_CELL} order by matches, row_id"
    cases = texts(card(page, "rows", *key).locator(".case"))
    for case, (row_id, matches, rivals) in zip(cases, weekly.sql(query, *key)[:5], strict=True):
        assert case.startswith(f"Row {row_id}: {matches} of 20 runs match")
        assert f"{rivals[0]['runs']} run" in case

    query = f"select samples, supported_share from forecast {OF_CELL} order by samples"
    forecast = table(card(page, "forecast", *key))
    for row, (samples, share) in zip(forecast, weekly.sql(query, *key), strict=True):
        assert int(row[0].split()[0]) == samples
        assert float(row[2].rstrip("%")) == pytest.approx(100 * share, abs=0.51)


def test_the_first_screen_says_what_changed(weekly, page):
    [changes] = texts(page.locator("#changes"))
    query = (
        "select baseline_frequency, frequency from drift where audit_id = ? and feature = 'income'"
    )
    [(before, now)] = weekly.sql(f"{query} and explainer = 'lime'")
    assert "Changed: audit data." in changes
    assert texts(page.locator("#picture figcaption"))[0].endswith(", by the explainer lime")
    drawn = table(page.locator("#picture"))[0]
    assert drawn == ["income", "", f"{percent(before)} → {percent(now)}"]
    assert "Drifted: income" in changes
    assert "shifted" not in texts(page.locator("#worst"))[0]
    assert "Constant column pass → fail" in changes
    assert card(page, "trends", "lime", "stability").locator("circle").count() == 2


def test_every_finding_and_hash_is_listed(weekly, page):
    pinned = f" --audit {weekly.ids[-1]}"
    listed = [line.replace(pinned, "") for line in texts(page.locator(".checks tr"))]
    findings = weekly.sql("select code, message from findings where audit_id = ?")
    assert len(listed) == len(findings)
    for code, message in findings:
        assert any(code in line and message.replace("`", "") in line for line in listed)

    [record] = texts(page.locator("#record"))
    query = "select columns('_hash|sampling_rule') from audits where audit_id = ?"
    [facts], seeds = weekly.sql(query), weekly.sql("select seed from runs where audit_id = ?")
    for fact in (*facts, *(seed for (seed,) in seeds), f"woe replay {weekly.ids[-1]}"):
        assert str(fact) in record
    assert str(weekly.project.folder) not in weekly.html()


def test_one_row_run_once_with_no_model(opened, imported):
    page = opened(imported(np.array([[[3.0, 2.0, 1.0]]]), {"top": {"top_k": 1}}).html())
    assert "0 of 1 row supported" in texts(page.locator("#grid td"))[0]
    assert "Too few rows show that the reasons repeat" in texts(page.locator("#verdict"))[0]
    assert "There is no map" in texts(page.locator("#map"))[0]
    assert "The explanations were imported" in texts(page.locator("#unchecked"))[0]


def test_empty_explanations_are_not_called_unstable(opened, imported):
    page = opened(imported(np.zeros((4, 20, 3)), {"top": {"top_k": 1}}).html())
    [verdict] = texts(page.locator("#verdict"))
    assert "FAIL Too few rows show" in verdict
    assert "No run gave any reason" in texts(page.locator("#reasons"))[0]


def test_the_worst_comes_first_and_a_reworded_hypothesis_has_no_trend(opened, imported):
    values = np.tile([3.0, 2.0, 1.0], (4, 20, 1))
    values[0, :, 2] = 4
    mostly = {"mostly": {"reference": ["f0"]}}
    first = imported(values, mostly | {"reworded": {"reference": ["f0"]}})
    second = imported(values, mostly | {"reworded": {"reference": ["f1"]}}, project=first.project)
    page = opened(second.html())
    assert texts(page.locator("#worst h3 small")) == ["reworded / logged", "mostly / logged"]
    assert texts(page.locator("#grid tbody th"))[0].startswith("reworded")
    assert card(page, "trends", "logged", "mostly").locator("circle").count() == 2
    assert card(page, "trends", "logged", "reworded").locator("circle").count() == 1
    [changes] = texts(page.locator("#changes"))
    assert "Changed: spec." in changes and "Largest move" not in changes


def test_a_large_audit_is_cut_and_says_so(opened, imported):
    values = np.random.default_rng(0).normal(size=(160, 3, 40))
    hypotheses = {f"top {k}": {"top_k": k} for k in range(8, 17)}
    html = imported(values, hypotheses, ("a", "b")).html()
    cuts = " ".join(texts(opened(html).locator(".cut")))
    for cut in ("holds 16 of 18", "worst 12 of 18", "150 of 160 rows", "12 of 40 features"):
        assert cut in cuts
    assert len(html.encode()) < 1_000_000


def test_the_page_does_not_grow_with_the_rows(imported):
    def size(rows):
        values = np.random.default_rng(0).normal(size=(rows, 3, 6))
        return len(imported(values, {"top": {"top_k": 2}}).html())

    assert size(3_000) < 1.1 * size(200)


def test_a_failure_has_one_share_wherever_it_is_held_to_its_limit(opened, imported):
    values = np.tile([3.0, 2.0, 1.0], (10, 20, 1))
    values[:5, :, 1] = values[5:8, :3, 1] = 4
    audited = imported(values, {"top": {"reference": ["f0"]}})
    page = opened(audited.html())
    verdict, picture, worst = texts(page.locator("#verdict, #picture, #worst"))
    assert "affects 5 of the 10 people checked, and 3 more" in verdict
    assert "Holds: 2 Too close to tell: 3 Does not hold: 5" in picture
    assert "5 of 10 rows (50%) clearly fall short" in worst
    assert re.findall(r"rows \((\d+)%\)", page.locator("body").inner_text()) == ["50", "50"]


def test_no_cut_hides_a_prohibited_feature_that_runs_gave(opened, imported):
    values = np.random.default_rng(0).uniform(1, 2, size=(6, 20, 30))
    values[:, :, 20:] = 0
    values[0, 0, 29] = 9
    hypotheses = {f"top {k}": {"top_k": k} for k in range(2, 15)}
    banned = {"reference": [f"f{at}" for at in range(20, 30)], "match": "excludes"}
    audited = imported(values, hypotheses | {"banned": banned | {"top_k": 3, "tolerance": 0.5}})
    results, page = audited.results(), opened(audited.html())
    assert [cell.status for cell in results.cells if cell.prohibited] == ["pass"]
    assert "Runs gave f29" in texts(page.locator("#grid"))[0]
    assert all("f29" in text for text in texts(page.locator("#reasons .card")))
    row = Client(audited.project.store).page(f"/audits/{audited.ids[0]}/rows/0")
    assert "Prohibited reasons: f29 5%" in row.text


def test_a_comparison_names_the_constant_column_the_drift_and_each_move_once(weekly):
    text = Client(weekly.project.store).page("/compare/{}/{}".format(*weekly.ids)).text
    checks, _, moves = text.partition("Rows supported")[0].partition("more or less often")
    assert '"income" has one value in all 260 rows' in checks.partition("another result")[2]
    assert re.search(r"Drift in the reasons ?lime, tree .{0,12} ✕ FAIL The weight of", checks)
    query = "select baseline_frequency, frequency from drift where audit_id = ?"
    [(before, now)] = weekly.sql(f"{query} and feature = 'income' and explainer = 'lime'")
    assert re.findall(r"income (\S+) (\S+)", moves) == [(percent(before), percent(now))]


def test_an_applicant_scored_on_a_dead_feed_is_told_so(weekly):
    address = f"/audits/{weekly.ids[-1]}/rows/{weekly.results().row_ids[0]}"
    text = Client(weekly.project.store).page(address).text
    assert 'may rest on faulty data. "income" has one value' in text


@pytest.mark.parametrize("height", [900, 960, 1017])
def test_in_print_a_heading_stays_with_its_charts_and_no_page_is_nearly_blank(page, height):
    """Chromium breaks columns as it breaks pages, and a script can see where columns break."""
    page.emulate_media(media="print")
    columns = f"width: 703px; height: {height}px; columns: 1; column-fill: auto; column-gap: 97px"
    page.add_style_tag(content=f"body {{ {columns} }}")
    parted, ends = page.evaluate("""() => {
        const on = box => Math.floor(box.left / 800), first = e => on(e.getClientRects()[0]);
        const parted = [...document.querySelectorAll("section:has(> h2):has(.card)")]
            .filter(s => s.id != "record")
            .filter(s => first(s.children[0]) != first(s.querySelector(".card")));
        const ends = [];
        for (const each of document.querySelectorAll("p, tr, pre, .card"))
            for (const box of each.getClientRects())
                ends[on(box)] = Math.max(ends[on(box)] || 0, box.bottom);
        return [parted.map(s => s.id), ends];
    }""")
    assert parted == []
    assert len(ends) > 5 and min(ends[:-1]) > height / 3
    assert "page" not in page.evaluate(
        "[...document.querySelectorAll('*')].map(each => getComputedStyle(each).breakBefore)"
    )
