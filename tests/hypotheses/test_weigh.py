import json
import math
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

from woe_lib import InputError, Runs, weigh
from woe_lib.hypotheses import api

CASES = json.loads(Path(__file__).with_name("woe.json").read_text())["cases"]


def one_row(*runs_and_counts):
    return np.array([[run for run, count in runs_and_counts for _ in range(count)]], dtype=float)


def runs_of(values, **changes):
    rows, runs, width = values.shape
    plain = Runs(
        values=values,
        features=list("abcdefgh"[:width]),
        seeds=list(range(runs)),
        class_labels=["yes"] * rows,
        predictions=np.full(rows, 0.5),
        scale="probability",
        deterministic=np.zeros(rows, dtype=bool),
    )
    return replace(plain, **changes)


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case['matches']}of{case['runs']}")
def test_reference_numbers(case):
    falling = np.arange(case["k"] + 2, 0, -1)
    values = one_row((falling, case["matches"]), (falling[::-1], case["runs"] - case["matches"]))
    line = weigh(values, range(case["k"])).iloc[0]

    assert line.verdict == case["verdict"]
    for column in ("matches", "woe", "agreement_low", "agreement_high", "woe_low", "woe_high"):
        assert line[column] == pytest.approx(float(case[column]), abs=1e-8)


@pytest.mark.parametrize("width", [5, 6, 20])
@pytest.mark.parametrize("cut", [{}, {"top_k": 1}, {"top_k": 4}])
def test_noise_is_never_supported(width, cut):
    noise = np.random.default_rng(width).normal(size=(300, 50, width))
    assert set(weigh(noise, **cut).verdict) <= {"contradicted", "degenerate"}


@pytest.mark.parametrize("value", [0.0, 0.3])
@pytest.mark.parametrize("cut", [{}, {"top_k": 2}])
def test_zeros_and_equal_values_are_degenerate(value, cut):
    assert set(weigh(np.full((3, 50, 6), value), **cut).verdict) == {"degenerate"}


def test_rounding_error_beside_the_prediction_is_no_reason():
    values = one_row(([3e-32, 2e-32, 1e-33], 50))
    assert weigh(values, top_k=1).verdict[0] == "supported"
    line = weigh(runs_of(values), top_k=1).iloc[0]
    assert (line.verdict, line.reference) == ("degenerate", [])


def test_shares_within_rounding_are_ordered_by_column():
    assert weigh(one_row(([1, 5, 1 + 1e-13], 1)), top_k=2).reference[0] == ["0", "1"]
    assert weigh(one_row(([1, 5, 1 + 1e-9], 1)), top_k=2).reference[0] == ["1", "2"]


def test_tau_allows_rounding():
    assert 0.7 + 0.1 < 0.8
    assert weigh(one_row(([0.7, 0.1, 0.08, 0.07, 0.05], 1)), tau=0.8).reference[0] == ["0", "1"]


def test_groups_are_summed_with_their_signs():
    values = one_row(([5, 2, -5, 1, 0.7, 0.6], 50))
    frame = weigh(runs_of(values), top_k=2, groups={"cancels": ["c", "a"], "adds": [4, 5]})
    assert frame.reference[0] == ["b", "adds"]


@pytest.mark.parametrize(
    ("match", "k", "width", "log2_odds"),
    [("any", 60, 70, -60), ("contains", 1100, 1200, 1100), ("within", 10, 1200, 1190.0014)],
)
def test_priors_that_round_to_0_or_1_keep_their_weight(match, k, width, log2_odds):
    falling = np.arange(width, 0, -1)
    values = one_row((falling, 1), (falling[::-1], 1))
    line = weigh(values, range(k), match=match, top_k=min(k, 5) if match == "any" else k).iloc[0]
    assert line.woe == pytest.approx(log2_odds * math.log(2), abs=1e-4)


def test_a_prior_given_outright():
    values = one_row(([2, 1], 30), ([1, 2], 20))
    assert weigh(values, [0], prior=0.2).woe[0] == pytest.approx(math.log(1.5 * 4))
    assert math.isnan(weigh(values, [0], prior=1).woe[0])


def test_against_a_rival():
    values = one_row(([5, 4, 1, 0], 30), ([0, 1, 9, 0], 10), ([0, 1, 0, 9], 10))
    frame = weigh(values, [0, 1], tau=0.8, against=[2])

    ends = [math.log(p / (1 - p) * 2) for p in (0.75, *binomtest(30, 40).proportion_ci())]
    columns = ["woe_against", "woe_against_low", "woe_against_high"]
    assert frame.loc[0, columns].tolist() == pytest.approx(ends)
    alone = weigh(values, [0, 1], tau=0.8)
    pd.testing.assert_frame_equal(frame.drop(columns=columns), alone.drop(columns=columns))
    assert weigh(values, [0, 3], against=[0, 2]).loc[0, columns].isna().all()


def test_only_a_deterministic_explanation_has_a_point_for_its_interval():
    values = np.tile([3.0, 2, 1], (2, 5, 1))
    frame = weigh(runs_of(values, deterministic=np.array([True, False])), top_k=1)
    assert frame.agreement_low.tolist() == pytest.approx([1, 0.025 ** (1 / 5)])
    assert frame.verdict.tolist() == ["supported", "undecided"]


def test_another_explainer_as_the_reference():
    own, other = one_row(([3, 2, 1], 50)), one_row(([3, 1, 2], 4))
    line = weigh(runs_of(own), runs_of(other), top_k=2).iloc[0]
    assert (line.reference, line.matches, line.cause) == (["a", "c"], 0, "different_answer")


def test_blocks_change_nothing(monkeypatch):
    rng = np.random.default_rng(1)
    runs = runs_of(rng.normal(size=(23, 1, 6)) + rng.normal(0, 0.1, (23, 20, 6)), samples=100)
    whole = weigh(runs)
    monkeypatch.setattr(api, "BLOCK_CELLS", 500)
    pd.testing.assert_frame_equal(weigh(runs), whole)
    assert whole.row_id.tolist() == [str(row) for row in range(23)]


GOOD = np.ones((2, 3, 4))


@pytest.mark.parametrize(
    ("runs", "options", "message"),
    [
        (GOOD[0], {}, "array[None]"),
        (GOOD[:0], {}, "shape is (0, 3, 4)"),
        (GOOD.astype(str), {}, "array of numbers"),
        (GOOD * 1j, {}, "array of numbers"),
        (GOOD * [1, 1, np.nan, 1], {}, "nan at row 0, run 0, feature 2"),
        (GOOD * np.inf, {}, "finite"),
        (np.ones((1, 1, 2001)), {}, "limit"),
        (GOOD, {"reference": [4]}, "positions run from 0 to 3"),
        (GOOD, {"reference": [-1]}, "positions run from 0 to 3"),
        (GOOD, {"reference": [True, False]}, "by name or by position"),
        (GOOD, {"reference": "model"}, "in a spec"),
        (GOOD, {"reference": {"columns": ["r"]}}, "in a spec"),
        (GOOD, {"reference": {"explainer": "shap"}}, "woe_lib.explain"),
        (GOOD, {"reference": "Age"}, "a list of features"),
        (GOOD, {"topk": 2}, 'Did you mean "top_k"?'),
        (GOOD, {"tau": 1}, "tau is 1"),
        (runs_of(GOOD, features=list("3210")), {"reference": [0]}, "name as text"),
        (runs_of(GOOD, class_labels=[0, 1]), {"sign": "positive"}, "one fixed class"),
        (runs_of(GOOD, slopes=True), {"sign": "positive"}, "slopes"),
        (runs_of(GOOD, slopes=True), {"groups": {"g": [0, 1]}}, "slopes"),
        (runs_of(GOOD), {"reference": runs_of(GOOD[:1])}, "same rows"),
        (runs_of(GOOD), {"reference": runs_of(GOOD[..., :3])}, "same columns"),
        (runs_of(GOOD), {"reference": runs_of(GOOD, class_labels=["no"] * 2)}, "same `output`"),
    ],
)
def test_refusals(runs, options, message):
    with pytest.raises(InputError, match=re.escape(message)):
        weigh(runs, **options)
