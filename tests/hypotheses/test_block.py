import numpy as np
import pyarrow.parquet as pq
import pytest

from support.weighing import STEADY, findings_of, observed, rule_of, wobbling
from woe_lib.hypotheses.block import forecast_block, weigh_block
from woe_lib.hypotheses.hypothesis import resolve
from woe_lib.hypotheses.measures import disagreement_block, mean_attributions
from woe_lib.hypotheses.summary import Sample, summarise
from woe_lib.spec.hypotheses import HypothesisOptions
from woe_lib.stats.forecast import FACTORS


def line_of(values, rule, **given):
    return weigh_block(observed(values, **given), rule).evidence.to_pylist()[0]


def finding_of(values, rule, reference=None, **given):
    return findings_of(observed(values, **given), rule, reference)[0]


@pytest.mark.parametrize(
    ("values", "options", "given", "cause", "advice"),
    [
        (STEADY, {"reference": ["a", "d"]}, {}, "different_answer", "will not help"),
        (STEADY[:, :16], {}, {}, "too_few_runs", "`runs` to 17"),
        (wobbling(0.4), {}, {"fixed_background": STEADY[:, :1]}, "background", "`background`"),
        # The wobble falls under 0.4 once the samples grow by more than 1 / 0.4^2 = 6.25.
        (wobbling(0.4), {}, {"samples": 100}, "sampling_noise", "`samples: 800`"),
        (wobbling(0.2), {}, {"samples": 100}, "near_tie", '"b", "c"'),
        (wobbling(0.4), {}, {}, None, "no `samples` to raise"),
        (STEADY * 0, {}, {"samples": 100}, None, "proves nothing"),
    ],
)
def test_causes_and_their_next_steps(values, options, given, cause, advice):
    rule = rule_of(top_k=2, **options)
    line = line_of(values, rule, **given)
    assert line["cause"] == cause
    assert line["samples_needed"] == (800 if cause == "sampling_noise" else None)
    assert line["tied_features"] == (["b", "c"] if cause == "near_tie" else None)
    assert advice in finding_of(values, rule, **given).next_step


def test_samples_are_not_advised_where_other_rows_rule_out_a_pass():
    values = np.concatenate([wobbling(0.4)] * 3 + [STEADY[..., ::-1]])
    for tolerance, advice in ((0.1, "will not help"), (0.25, "`samples: 800`")):
        rule = rule_of(reference=["a", "b"], tolerance=tolerance)
        assert advice in finding_of(values, rule, samples=100).next_step


def test_the_forecast_matches_runs_with_less_noise():
    rng = np.random.default_rng(0)
    truth, rule = rng.normal(size=(400, 1, 4)), rule_of(top_k=2)
    now, later = (truth + rng.normal(0, sd, (400, 50, 4)) for sd in (0.3, 0.15))

    forecast = forecast_block(observed(now), rule).agreement.mean(axis=0)[np.isin(FACTORS, (1, 4))]
    measured = [weigh_block(observed(values), rule).matched.mean() for values in (now, later)]
    assert forecast == pytest.approx(measured, abs=0.02)
    assert measured[1] > measured[0] + 0.08


def test_instability_is_split_between_background_and_sampling():
    values, fixed = STEADY.copy(), STEADY.copy()
    values[0, :20, 2] = fixed[0, :5, 2] = 5.1
    line = line_of(values, rule_of(top_k=2), fixed_background=fixed)
    split = ("agreement_fixed_background", "background_share", "sampling_share")
    assert [line[name] for name in split] == pytest.approx([0.9, 0.75, 0.25])


@pytest.mark.parametrize(
    ("options", "swaps"),
    [
        ({"reference": ["a", "b"]}, {("b", "d"), ("a", "c")}),
        ({"reference": ["a"], "match": "contains", "top_k": 2}, {("a", "d")}),
        ({"reference": ["a", "b"], "match": "any", "top_k": 2}, {("b", "d")}),
        ({"reference": ["a", "b", "c"], "match": "within", "top_k": 2}, {("b", "d")}),
        ({"reference": list("abc"), "match": "any", "top_k": 2, "at_least": 2}, {("b", "d")}),
        ({"reference": ["c"], "match": "excludes", "top_k": 2}, {(None, "c")}),
    ],
)
def test_swaps_pair_features_outward_from_the_cut(options, swaps):
    values = STEADY.copy()
    values[0, :7] = [1, 2, 9, 5]
    found = line_of(values, rule_of(**options))["swaps"]
    assert {(swap["dropped"], swap["added"]) for swap in found} == swaps
    assert {swap["runs"] for swap in found} == {7}


def test_a_set_that_only_shrinks_has_no_replacement():
    values = STEADY.copy()
    values[0, :3, 0] = 90
    assert line_of(values, rule_of(reference=["a", "b"], tau=0.7))["swaps"] == [
        {"dropped": "b", "added": None, "runs": 3}
    ]


def test_one_prohibited_reason_in_one_run_fails():
    rule = rule_of(reference=["d"], match="excludes", top_k=2)
    values = np.repeat(STEADY, 3000, axis=0)
    assert finding_of(values, rule).status == "pass"

    values[17, 31, 3] = 6
    finding = finding_of(values, rule)
    assert (finding.code, finding.status) == ("prohibited_reasons", "fail")
    assert finding.message.startswith("1 of 3,000 rows (0.03%) is contradicted, over the 0% ")
    assert "Mean agreement is 0.99999 " in finding.message


@pytest.mark.parametrize(
    ("contradicted", "undecided", "status"),
    [(5, 0, "pass"), (2, 3, "pass"), (5, 1, "warn"), (0, 50, "warn"), (6, 0, "fail")],
)
def test_status_at_the_tolerance(contradicted, undecided, status):
    values = np.repeat(STEADY, 50, axis=0)
    values[:contradicted, :20, 2] = values[50 - undecided :, :10, 2] = 5.1
    assert finding_of(values, rule_of(top_k=2)).status == status


def test_rows_with_no_issued_reason_are_left_out(tmp_path):
    rule = rule_of(reference={"columns": ["first", "second"]})
    values = np.repeat(STEADY, 3, axis=0)
    issued = np.array([[1, 2, 0, 0], [0, 0, 0, 0], [1, 0, 0, 2]])
    weighed = weigh_block(observed(values), rule, issued)

    pq.write_table(weighed.evidence, tmp_path / "evidence.parquet")
    evidence = pq.read_table(tmp_path / "evidence.parquet")
    assert evidence["verdict"].to_pylist() == ["supported", "not_applicable", "contradicted"]
    assert evidence["woe"].to_pylist() == [np.inf, None, -np.inf]
    summary = summarise(evidence, weighed.matched, rule, Sample())
    assert (summary.rows, summary.agreement) == (2, 0.5)
    assert (summary.plus_infinite, summary.minus_infinite) == (1, 1)
    assert finding_of(values, rule, reference=issued * 0).status == "skipped"
    assert summarise(evidence.slice(0, 0), weighed.matched[:0], rule, Sample()).status == "skipped"


def test_mean_shares_average_each_runs_shares():
    grouping = resolve(HypothesisOptions(), list("abc"), {"g": ["a", "c"]}).grouping
    values = np.array([[[2.0, -3, -1], [50, 0, 50]]])
    shares, signed = mean_attributions(observed(values), grouping)
    assert (shares.tolist(), signed.tolist()) == ([[0.625, 0.375]], [[50.5, -1.5]])


def test_disagreement_never_pairs_runs_that_share_a_seed():
    values, grouping = wobbling(0.2), rule_of().grouping
    for second in (None, values):
        assert disagreement_block(values, second, grouping, 2)["feature_agreement"] == [0.5]
    assert disagreement_block(STEADY, -STEADY[:, :1], grouping, 2)["sign_agreement"] == [0]
    assert np.isnan(disagreement_block(STEADY[:, :1], None, grouping, 2)["rank_agreement"]).all()
