"""Checks keep facts that survive the cache, and draw their findings from those alone."""

import numpy as np
import pytest

from woe_lib.checks.catalog import read_checks, write_checks
from woe_lib.checks.check import findings_of
from woe_lib.checks.data import Breach, DataComparison, Unmet, UserExpectations
from woe_lib.checks.explainers import ImpossibleValues, Misplaced, SpotCheck, UnusedReasons
from woe_lib.checks.refits import Refits

BREACH = Breach("age", 7, 2, ["250.0"], 60, 0.0, (18.0, 80.0))
UNMET = Unmet("expect_it", {"column": "'age'"}, False, None, 3, ["x"], None)


@pytest.mark.parametrize(
    ("check", "status", "words"),
    [
        (SpotCheck("fast", 3, 1e-12, 1e-9), "pass", "1.0e-12"),
        (SpotCheck("fast", 3, np.inf, 1e-9), "warn", "stock engine ran"),
        (SpotCheck("closed_form", 3, 1e-12, 1e-9), "pass", "of its definition"),
        (ImpossibleValues({"rank": Misplaced(5, 0.1, 0.7)}, 3), "warn", "0.1 in place of 5 (70%"),
        (UnusedReasons(None, 9), "skipped", "does not show"),
        (UnusedReasons({"idle": 2, "other": 0}, 9), "warn", '"idle" in 2 of 9 rows.'),
        (DataComparison("out_of_range", [BREACH], 100), "warn", "such as 250 against 18 to 80"),
        (DataComparison("out_of_range", None, 100), "skipped", "no number feature"),
        (UserExpectations("suite.json", 2, [UNMET]), "warn", "not met by 3 of the audit rows"),
    ],
)
def test_facts_come_back_from_the_cache_and_give_their_finding(check, status, words, tmp_path):
    write_checks(tmp_path, [check])
    assert read_checks(tmp_path) == [check]
    (found,) = findings_of(read_checks(tmp_path))
    assert (found.status, words in found.message) == (status, True)


@pytest.mark.parametrize(
    ("noise", "status", "words"),
    [
        (0.1, "pass", "5 refits"),
        (0, "warn", "came out the same"),
    ],
)
def test_refits_must_differ_from_each_other(noise, status, words):
    fits = 1 + noise * np.random.default_rng(0).normal(size=(6, 200, 1))
    (found,) = Refits.of("seed", fits[0], fits[1:], "value").findings()
    assert (found.status, words in found.message) == (status, True)
