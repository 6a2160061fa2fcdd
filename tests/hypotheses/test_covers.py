"""`match: covers`, and the one rule by which a pass is earned."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom, binomtest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV

import woe_lib
from woe_lib.checks.answers import answers_of, most_important_first
from woe_lib.checks.finding import Finding
from woe_lib.stats.verdicts import Tally


def test_coverage_and_its_chance_equal_brute_force():
    values = np.random.default_rng(0).normal(size=(6, 9, 7))
    options = {"match": "covers", "share": 0.7, "top_k": 3, "sign": "positive", "prior": "chance"}
    found = woe_lib.weigh(values, [0, 1, 2], **options)

    def covered(run, features):
        weights = np.maximum(run, 0)
        best = np.sort(weights)[-3:].sum()
        return weights[list(features)].sum() / best if best else 0

    for row, line in zip(values, found.itertuples(), strict=True):
        own = np.array([covered(run, (0, 1, 2)) for run in row])
        chance = np.mean([covered(run, s) >= 0.7 for run in row for s in combinations(range(7), 3)])
        assert line.matches == (own >= 0.7).sum()
        assert (line.coverage, line.prior) == pytest.approx((own.mean(), chance))


def test_a_swap_of_level_last_reasons_is_covered_and_the_loss_of_the_main_one_is_not():
    values = np.tile([10, 5, 1.0, 1.0, 0], (2, 40, 1))
    values[:, ::2, 2] += 0.01
    values[:, 1::2, 3] += 0.01
    values[1, ::2] = [0, 5, 1.01, 1, 10]
    assert woe_lib.weigh(values, top_k=3)["verdict"].tolist() == ["contradicted"] * 2
    covered = woe_lib.weigh(values, [0, 1, 2], match="covers")
    assert covered["verdict"].tolist() == ["supported", "contradicted"]
    assert covered.attrs["result"] == "fail"
    assert woe_lib.weigh(values, [0, 1, 2], match="covers", tolerance=0.5).attrs["result"] == "pass"


def test_an_explanation_of_zeros_covers_nothing():
    found = woe_lib.weigh(np.zeros((3, 30, 4)), match="covers", top_k=2)
    assert (set(found["verdict"]), found.attrs["result"]) == ({"not_applicable"}, "skipped")


@pytest.mark.parametrize("rows", [2, 10, 50, 250])
def test_no_sample_size_passes_or_fails_wrongly_more_than_its_level_allows(rows):
    statuses = np.array([Tally(rows - bad, bad).status(0.1, 0.95) for bad in range(rows + 1)])
    chances = binom.pmf(np.arange(rows + 1), rows, 0.1)
    assert max(chances[statuses == "pass"].sum(), chances[statuses == "fail"].sum()) <= 0.025
    highs = [binomtest(bad, rows).proportion_ci().high for bad in range(rows + 1)]
    assert (statuses == "pass").tolist() == [high <= 0.1 for high in highs]


@pytest.mark.parametrize(
    ("tally", "tolerance", "confidence", "status"),
    [
        (Tally(4000, 0), 0, 0.95, "warn"),
        (Tally(4000, 0), 0, None, "pass"),
        (Tally(3999, 1), 0, 0.95, "fail"),
        (Tally(1, 0, untested=299), 0.1, None, "warn"),
        (Tally(90, 0, untested=10), 0.1, None, "pass"),
    ],
)
def test_nobody_needs_everybody_and_untested_rows_earn_nothing(
    tally, tolerance, confidence, status
):
    assert tally.status(tolerance, confidence) == status


def test_a_result_is_final_only_if_no_outcome_of_the_undecided_rows_changes_it():
    for supported, failed in np.ndindex(31, 31):
        if (left := 30 - supported - failed) >= 0:
            ends = [
                Tally(supported + s, failed + f, left - s - f)
                for s in range(left + 1)
                for f in range(left + 1 - s)
            ]
            same = len({each.status(0.3, 0.9) for each in ends}) == 1
            assert Tally(supported, failed, left).is_final(0.3, 0.9) == same


def test_a_mean_reference_at_a_ten_way_tie_keeps_its_level():
    values = np.random.default_rng(0).normal(100, 1, (2000, 50, 10))
    found = woe_lib.weigh(values, top_k=1)
    assert ((found["agreement_low"] <= 0.1) & (found["agreement_high"] >= 0.1)).mean() >= 0.95


def test_a_row_that_no_nudge_moves_is_not_tested():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(1, 6, (300, 3)), columns=[*"abc"])
    table["d"] = np.where(table.index % 2, 0, rng.normal(5, 1, 300))
    model = LogisticRegression().fit(table, table.sum(axis=1) > 11)
    runs = woe_lib.explain(model, table, table[:20], "linear_shap", 25, vary={"input": 0.02})
    moved = np.any([(runs.inputs(run) != table[:20]).any(axis=1) for run in range(25)], axis=0)
    found = woe_lib.weigh(runs, "unvaried", top_k=2, match="covers")
    assert (found["verdict"] != "not_applicable").tolist() == moved.tolist()
    assert (moved.sum(), found.attrs["result"]) == (10, "warn")


@pytest.mark.parametrize(
    "wrapped",
    [
        FixedThresholdClassifier(LogisticRegression(), threshold=0.2),
        FixedThresholdClassifier(LogisticRegression(), threshold=0.8, pos_label="no"),
        FixedThresholdClassifier(
            LogisticRegression(), threshold=1, response_method="decision_function"
        ),
        TunedThresholdClassifierCV(LogisticRegression(), cv=2),
    ],
)
def test_a_saved_threshold_decides_the_explained_class(wrapped):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(200, 3)), columns=[*"abc"])
    model = wrapped.fit(table, np.where(table["a"] + rng.logistic(size=200) > 1, "yes", "no"))
    runs = woe_lib.explain(model, table, table, "linear_shap", 3, vary={"input": 0.1})
    assert runs.class_labels == model.predict(table).tolist()
    assert (
        runs.decision_changed[:, 2].tolist()
        == (model.predict(runs.inputs(2)) != model.predict(table)).tolist()
    )
    first = woe_lib.reasoner(model, table, "linear_shap", top_k=1)(table)["reason_1"]
    assert first.notna().all()


def test_a_check_that_could_not_have_failed_does_not_pass():
    assert Finding("drift", "pass", "No drift.").status == "skipped"
    assert Finding("drift", "pass", "No drift.", checked=1).status == "pass"


def test_a_cause_comes_before_its_effects_and_answers_its_question():
    findings = [
        Finding("robustness", "warn", ""),
        Finding("model_categories", "pass", "", checked=5),
        Finding("proxy", "warn", "", gate=False),
        Finding("prohibited_reasons", "pass", "", checked=5),
        Finding("drift", "fail", ""),
        Finding("constant_column", "fail", ""),
    ]
    assert [f.code for f in most_important_first(findings)][:3] == [
        "constant_column",
        "drift",
        "robustness",
    ]
    answers = {each.question: each.answer for each in answers_of(findings)}
    tested = {"data": "no", "permitted": "yes", "steady": "no", "robust": "unsure"}
    assert answers == dict.fromkeys(("model", "issued", "repeat", "expected"), "untested") | tested
