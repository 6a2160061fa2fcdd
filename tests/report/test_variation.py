"""What changes the reasons, against counts made here from each run's own set."""

from collections import Counter

import numpy as np
import pytest

from support.reading import card, table, texts
from woe_lib.text import percent

OF_CELL = "where audit_id = ? and explainer = ? and hypothesis = ?"


@pytest.fixture
def page(lender, opened):
    return opened(lender.html())


def test_the_sources_stand_side_by_side(lender, page):
    titles = texts(page.locator("#variation h3 > :first-child"))
    assert titles == ["Another seed", "Nudged inputs", "A refitted model", "Another model"]
    assert "100% by construction" in texts(page.locator("#variation .card"))[0]
    for key in (("nudged", "robust"), ("refit", "robust")):
        query = f"select verdict = 'supported', margin, sensitivity from evidence {OF_CELL}"
        held, margin, sensitivity = np.array(lender.sql(query, *key), float).T
        [shown] = texts(card(page, "variation", *key))
        assert f"{percent(held.mean())} of rows hold" in shown
        assert f"where they hold{percent(np.nanmedian(margin[held == 1]))}" in shown
        assert f"{np.median(sensitivity):.2f} Highest sensitivity{sensitivity.max():.2f}" in shown


def test_each_swap_has_its_totals(lender, page):
    query = "select row_id, reference, features from selections join evidence "
    runs = lender.sql(
        f"{query} using (audit_id, explainer, hypothesis, row_id) {OF_CELL}", "nudged", "robust"
    )
    swapped = [
        (row, f"{min(set(given) - set(usual))} replaces {min(set(usual) - set(given))}")
        for row, usual, given in runs
        if len(set(given) - set(usual)) == len(set(usual) - set(given)) == 1
    ]
    swap, count = Counter(swap for _, swap in swapped).most_common(1)[0]
    rows = len({row for row, each in swapped if each == swap})
    shown = table(card(page, "rows", "nudged", "robust").locator(".swaps"))
    assert shown[0] == [swap, str(rows), percent(count / len(runs))]


def test_whose_reasons_a_challenger_would_change(lender, page):
    query = "select segments['region'], reference, mean_set from evidence join audited_rows "
    rows = lender.sql(f"{query} using (audit_id, row_id) {OF_CELL}", "challenger", "same_story")
    changed = Counter(region for region, old, new in rows if set(old) != set(new))
    lost = Counter(name for _, old, new in rows for name in set(old) - set(new))
    gained = Counter(name for _, old, new in rows for name in set(new) - set(old))
    sizes = Counter(region for region, *_ in rows)

    shown = page.locator("#challengers .card")
    assert f"challenger in place of issued same_story {changed.total()} of 260" in texts(shown)[0]
    features, segments = map(table, shown.locator("table").all())
    assert sorted(features) == sorted([f, str(lost[f]), str(gained[f])] for f in lost | gained)
    assert {row[0]: row[1] for row in segments} == {
        f"region: {region}": f"{changed[region]}/{size}" for region, size in sizes.items()
    }


def test_deletion_and_weak_groups_are_the_views(lender, page):
    query = "select effect, matters from deletion " + OF_CELL
    effect, matters = np.array(lender.sql(query, "issued", "repeats")).T
    shown = card(page, "deletion", "issued", "repeats")
    assert f"on {matters.sum():.0f} of {len(matters)} rows" in texts(shown)[0]
    assert float(table(shown)[0][2]) == pytest.approx(effect.mean(), rel=0.01)

    regions = lender.sql("select sentence, rule from regions where audit_id = ? order by p_value")
    assert texts(page.locator(".split"))[0].count(regions[0][0]) == 1
    assert sorted(texts(page.locator("#regions pre"))) == sorted(rule for _, rule in regions)


def test_the_grid_tells_what_does_not_apply_from_what_was_skipped(page):
    rows = {row[0].split()[0]: row[1:] for row in table(page.locator("#grid"))}
    assert [cell.split()[0] for cell in rows["robust"]] == ["nudged", "refit"]
    assert "SKIPPED Not tested" in rows["same_story"][0]
    assert "would only be compared with itself" in texts(page.locator("#unchecked"))[0]
