"""`runs: auto` and `rows: auto` through a whole audit."""

import numpy as np
import pytest
from scipy.stats import binomtest

from support.project import finding, loans

pytestmark = pytest.mark.slow

# The first two features lead, except that the third replaces the second in a share of the runs.
METHOD = """
import numpy as np

def flips(predict, training, row, seed):
    share = {0: 0, 1: 0.1, 2: 0.6}[int(row[2]) % 3]
    return [9, 5, 6 * (np.random.default_rng(seed).random() < share), 0, 1]
"""


def first_decided_look(matched):
    for look in (25, 50, 100, 200, 400, 800):
        low, high = binomtest(sum(matched[:look]), look).proportion_ci(1 - 0.05 / 6)
        if low >= 0.8 or high < 0.8:
            return look
    return 800


def test_each_row_stops_at_the_first_look_that_decides_it(project):
    (project.folder / "methods.py").write_text(METHOD)
    stated = {
        "runs": "auto",
        "rows": 9,
        "explainers": {"own": {"method": "python", "function": "methods:flips", "version": "1"}},
    }
    audit = project.audit(**stated)
    lines = project.sql(
        """
        select any_value(runs), any_value(agreement), list(matched order by run)
        from evidence join selections using (row_id) group by row_id
        """
    )
    counts, agreements, matches = zip(*lines, strict=True)
    assert list(counts) == [*map(len, matches)] == [*map(first_decided_look, matches)]
    assert min(counts) == 25 < max(counts)
    assert np.isclose(project.sql("select agreement from verdicts")[0][0], np.mean(agreements))
    assert project.sql("select count(*) / 5 from attributions") == [(sum(counts),)]
    assert (audit["explanations_computed"], bool(audit["report"])) == (sum(counts), True)

    assert project.audit(**stated)["explanations_computed"] == 0
    assert project.woe("replay", audit["audit_id"], "--workers", "1").code == 0


def test_rows_are_added_until_they_decide(project):
    project.save(loans(1100))
    frame = loans(1100, seed=1).assign(reason="income")
    stated = {
        "data": {"audit": "issued.csv"},
        "rows": "auto",
        "runs": 1,
        "explainers": {"own": {"method": "python", "function": "methods:first", "version": "1"}},
        "hypotheses": {"issued": {"reference": {"columns": ["reason"]}, "min_agreement": 1}},
    }
    (project.folder / "methods.py").write_text("def first(*_):\n    return [3, 2, 1, 0, 0]\n")
    # Of the rows that the seed draws, 8% of the first 250 were given another reason, and no others.
    drawn = np.random.default_rng(0).permutation(len(frame))
    frame.loc[drawn[:20], "reason"] = "debt"
    project.save(frame, "issued.csv")
    audit = project.audit(**stated)

    assert binomtest(20, 250).proportion_ci(0.99).high > 0.1
    [(rows, high)] = project.sql("select row_count, short_high from verdicts")
    assert (rows, finding(audit, "issued_reasons")["status"]) == (500, "pass")
    assert np.isclose(high, binomtest(20, 500).proportion_ci(0.99).high)
    assert audit["explanations_computed"] == 500
    assert project.woe("replay", audit["audit_id"], "--workers", "1").code == 0
