"""Rows with their own number of runs, and the interval on the share that falls short."""

import numpy as np
import pytest
from scipy.stats import binomtest

from support.weighing import STEADY, findings_of, observed, rule_of, summary_of
from woe_lib.hypotheses.block import verdicts_so_far, weigh_block
from woe_lib.hypotheses.summary import Sample
from woe_lib.stats.verdicts import UNDECIDED, rows_needed


def rows_with(misses, counts):
    values = np.tile([9.0, 5, 4, 1], (len(counts), max(counts), 1))
    for row, (missed, count) in enumerate(zip(misses, counts, strict=True)):
        values[row, :missed, 2], values[row, count:] = 5.1, np.nan
    return observed(values, counts=np.array(counts), sequential=True)


def test_each_row_is_weighed_on_its_own_runs_and_weighs_the_same():
    misses, counts = [10, 0, 20, 1], [200, 25, 25, 25]
    runs, rule = rows_with(misses, counts), rule_of(reference=["a", "b"])
    lines = weigh_block(runs, rule).evidence.to_pylist()
    for line, missed, count in zip(lines, misses, counts, strict=True):
        interval = binomtest(count - missed, count).proportion_ci(1 - 0.05 / 6)
        assert (line["runs"], line["matches"]) == (count, count - missed)
        assert (line["agreement_low"], line["agreement_high"]) == pytest.approx(interval)
    assert [line["verdict"][:3] for line in lines] == ["sup", "sup", "con", "und"]
    assert (verdicts_so_far(runs, rule) == UNDECIDED).tolist() == [False, False, False, True]
    summary = summary_of(runs, rule, sample=Sample(first_runs=25))
    assert summary.agreement == pytest.approx((0.95 + 1 + 0.2 + 0.96) / 4)
    assert summary.agreement_low < summary.agreement < summary.agreement_high


def test_every_run_needs_fifty():
    runs, rule = rows_with([0, 0, 1], [25, 50, 25]), rule_of(top_k=2, min_agreement=1)
    assert (verdicts_so_far(runs, rule) == UNDECIDED).tolist() == [True, False, True]


def test_a_mean_reference_comes_from_the_runs_held_out():
    runs = observed(STEADY, held_out=STEADY[:, :25, [0, 2, 1, 3]], fixed_background=STEADY)
    line = weigh_block(runs, rule_of(top_k=2)).evidence.to_pylist()[0]
    assert (line["reference"], line["mean_set"], line["matches"]) == (["a", "c"], ["a", "b"], 0)
    # On a fixed background the held-out runs would have chosen another set too.
    assert line["cause"] == "background"


def sample_with(short, rows):
    values = np.tile([9.0, 5, 4, 1], (rows, 1, 1))
    values[:short, :, 2] = 6
    return observed(values, deterministic=True)


@pytest.mark.parametrize(
    ("short", "tolerance", "whole", "status"),
    [
        (13, 0.1, False, "pass"),
        (14, 0.1, False, "warn"),
        (38, 0.1, False, "warn"),
        (39, 0.1, False, "fail"),
        (25, 0.1, True, "pass"),
        (26, 0.1, True, "fail"),
        (0, 0, False, "warn"),
        (0, 0, True, "pass"),
        (1, 0, False, "fail"),
    ],
)
def test_under_auto_rows_the_bounds_decide(short, tolerance, whole, status):
    rule = rule_of(reference=["a", "b"], tolerance=tolerance)
    summary = summary_of(sample_with(short, 250), rule, sample=Sample(whole, sequential=True))
    low, high = (short / 250,) * 2 if whole else binomtest(short, 250).proportion_ci(0.99)
    assert (summary.short_low, summary.short_high) == pytest.approx((low, high))
    assert summary.status == status


def test_a_sample_that_is_too_small_to_pass_says_how_many_rows_would():
    rule = rule_of(reference=["a", "b"])
    (finding,) = findings_of(sample_with(2, 50), rule, sample=Sample())
    enough = next(
        rows for rows in range(50, 999) if binomtest(-(-rows // 25), rows).proportion_ci()[1] <= 0.1
    )
    assert (finding.status, f"At this rate {enough} rows" in finding.next_step) == ("warn", True)
    assert findings_of(sample_with(0, 50), rule, sample=Sample())[0].status == "pass"
    assert (rows_needed(0, 0.1, 0.95), rows_needed(0.1, 0.1, 0.95)) == (36, None)
