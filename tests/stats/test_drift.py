import numpy as np
import pytest
from scipy.stats import ks_2samp

from woe_lib.analyses.drift.findings import DriftContext, drift_finding, drift_skipped
from woe_lib.stats.drift import Shares, gone_constant, holm, measure_drift, ndcg, separate_causes


def cohort(seed, rows=500):
    return np.random.default_rng(seed).dirichlet([6, 3, 2, 1], rows)


def finding_of(drift, **given):
    setting = DriftContext(features=list("abcd"), explainer="lime", baseline_id="last", **given)
    return drift_finding(drift, setting)


def signed(values):
    return Shares.of(abs(values), values)


def test_holm():
    assert holm(np.array([0.04, 0.01, 0.03, 0.6])) == pytest.approx([0.09, 0.04, 0.09, 0.6])


def test_ndcg():
    shares = np.array([0.70, 0.50, 0.05])
    assert ndcg(shares, shares[::-1]) == pytest.approx(0.6876, abs=5e-5)
    assert ndcg(shares, shares) == 1
    assert np.isnan(ndcg(shares * 0, shares))


def test_a_shift_is_measured_and_named():
    before, now = cohort(0), cohort(1)
    now[:, 0] *= 0.5
    drift = measure_drift(Shares(before), Shares(now))

    assert drift.drifted.tolist() == [True, False, False, False]
    assert drift.p_value[0] == pytest.approx(4 * ks_2samp(before[:, 0], now[:, 0]).pvalue, abs=0)
    assert drift.distance == pytest.approx(abs(np.sort(before, 0) - np.sort(now, 0)).mean(axis=0))
    finding = finding_of(drift, changed=["data"], agreement_change=0.1, sets_changed=0.25)
    assert finding.status == "fail"
    assert '"a"' in finding.message and '"b"' not in finding.message
    assert all(part in finding.message for part in ("The data changed", "+0.10", "25%"))
    assert "feed" in finding.next_step


def test_a_risk_that_turns_into_a_comfort_is_found_under_one_adjustment():
    before, now = cohort(0), cohort(1) * [1, -1, 1, 1]
    drift = measure_drift(signed(before), signed(now))
    assert drift.drifted.tolist() == [False, True, False, False]
    assert drift.p_value[1] == pytest.approx(8 * ks_2samp(before[:, 1], now[:, 1]).pvalue, abs=0)
    assert '"b" with its sign, from +0.2' in finding_of(drift).message
    assert not measure_drift(Shares(before), signed(now)).drifted.any()


def test_each_feature_is_put_down_to_the_model_or_the_data():
    baseline, old = signed(cohort(0)), signed(cohort(1) * [1, -1, 1, 1])
    new = signed(old.signed * [-1, 1, 1, 1])
    causes = separate_causes(measure_drift(baseline, new), baseline, old, new)
    assert causes.by_model.tolist() == [True, False, False, False]
    assert causes.by_data.tolist() == [False, True, False, False]


def test_new_options_excuse_a_move_but_not_a_standing_alarm():
    drift = measure_drift(signed(cohort(0)), signed(cohort(1) * [1, -1, 1, 1]))
    found = [
        finding_of(drift, retuned=["samples"], **given)
        for given in ({"same_inputs": True}, {}, {"alarming": ["b"]})
    ]
    assert [(f.status, f.gate) for f in found] == [("warn", False), ("warn", True), ("fail", True)]


def test_a_significant_trifle_is_not_drift():
    drift = measure_drift(Shares(cohort(0, 20_000)), Shares(cohort(1, 20_000) + 0.01))
    assert (drift.p_value < 0.01).all()
    assert not drift.drifted.any()


@pytest.mark.parametrize(("rows", "cautious"), [(1, True), (249, True), (250, False)])
def test_a_quiet_result_on_few_rows_says_so(rows, cautious):
    finding = finding_of(measure_drift(Shares(cohort(0)), Shares(cohort(1, rows))), changed=[])
    assert finding.status == "pass"
    assert ("could have missed" in finding.message) == cautious


def test_one_row_cannot_show_that_nothing_drifted():
    drift = measure_drift(Shares(cohort(0, 250)), Shares(cohort(1, 1)))
    finding = finding_of(drift, changed=[])
    assert (finding.status, "with 1 row," in finding.message) == ("skipped", True)


def test_skipping_gives_the_reason():
    finding = drift_skipped("this is the first audit", explainer="lime")
    assert finding.status == "skipped"
    assert "first audit" in finding.message


def test_a_feature_has_gone_constant_only_where_chance_does_not_explain_it():
    # Of 50 + 50 rows, k unusual ones all fall in the baseline with a chance of about 2^-k.
    before, now = np.array([0, 5, 12, 25]), np.array([0, 0, 0, 1])
    assert gone_constant(before, 50, now, 50).tolist() == [False, False, True, False]
    assert not gone_constant(before, 50, now, 1).any()
