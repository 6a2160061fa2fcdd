import numpy as np
import pandas as pd
import pytest

from support.weighing import STEADY, findings_of, observed, rule_of, wobbling
from woe_lib.errors import InputError
from woe_lib.hypotheses.api import weigh
from woe_lib.hypotheses.block import weigh_block
from woe_lib.hypotheses.groups import group_features
from woe_lib.hypotheses.regrouping import correlated_pairs, joined, swapped_pairs
from woe_lib.runs import Runs
from woe_lib.spec.hypotheses import HypothesisOptions


def runs_of(values, **fields):
    rows, runs, _ = values.shape
    given = {"predictions": np.full(rows, np.nan), "deterministic": np.zeros(rows, bool)}
    names = {"features": list("abcd"), "seeds": list(range(runs)), "class_labels": [None] * rows}
    return Runs(values=values, scale="value", **names, **given | fields)


@pytest.mark.parametrize("cause", ["input", "model"])
@pytest.mark.parametrize("reference", ["mean", "unvaried"])
def test_what_holds_unvaried_is_blamed_on_the_variation(cause, reference):
    # As noise of the seed's, 8 times the samples would be forecast to mend this.
    runs = runs_of(wobbling(0.4), samples=100, varies=(cause,), unvaried=runs_of(STEADY))
    line = weigh(runs, reference, top_k=2).iloc[0]
    assert (line.verdict, line.cause, line.agreement) == ("contradicted", cause, 0.5)
    assert pd.isna(line.samples_needed)


def test_no_budget_is_promised_where_the_seed_and_the_input_both_unsettle():
    runs = observed(wobbling(0.4), samples=9, varies=("input",), unvaried=observed(wobbling(0.4)))
    (finding,) = findings_of(runs, rule_of(reference="unvaried", top_k=2))
    assert finding.code == "robustness"
    assert "will not undo" in finding.next_step
    assert "`samples:" not in finding.next_step


def test_the_unvaried_reference_sensitivity_and_changed_decisions():
    values = np.tile([3.0, 0, 4, 0], (1, 50, 1))
    values[0, 0] = [3, 12, 4, 0]
    unvaried = runs_of(np.array([[[5.0, 0, 3, 0], [3, 0, 3, 0]]]))
    changed = (np.arange(50) < 5)[None]
    runs = runs_of(values, varies=("input",), unvaried=unvaried, decision_changed=changed)
    line = weigh(runs, "unvaried", top_k=1).iloc[0]
    assert (line.reference, line.mean_set, line.matches) == (["a"], ["c"], 0)
    assert (line.sensitivity, line.decision_changed) == pytest.approx((146**0.5 / 5, 0.1))
    with pytest.raises(InputError, match="nothing besides the seed varies"):
        weigh(unvaried, "unvaried")


def test_weigh_does_not_support_a_comparison_that_shows_nothing():
    same = runs_of(STEADY, varies=("model",), unvaried=runs_of(STEADY), idle_refits="same_refits")
    for reference, why in (("unvaried", "came out the same"), (same, "with themselves")):
        with pytest.warns(RuntimeWarning, match=why):
            assert weigh(same, reference, top_k=2).verdict[0] == "not_applicable"


def test_issued_reasons_follow_the_index_and_their_order_can_count():
    runs = runs_of(np.repeat(STEADY, 2, axis=0), index=pd.Index(["x", "y"]))
    letters = pd.DataFrame({"first": list("bca"), "second": list("adb")}, index=list("yzx"))
    assert list(weigh(runs, {"columns": letters}).matches) == [50, 50]
    frame = weigh(runs, {"columns": letters}, ordered=True)
    assert dict(zip(frame.row_label, frame.matches, strict=True)) == {"x": 50, "y": 0}
    assert frame.swaps[1] == [{"dropped": "b", "added": "a", "runs": 50}]
    with pytest.raises(InputError, match="another index"):
        weigh(runs, {"columns": letters.drop("x")})
    with pytest.raises(InputError, match="could belong to either"):
        weigh(
            runs_of(runs.values, index=pd.Index([1, 0])), {"columns": letters[:2].set_axis([0, 1])}
        )


def test_only_correlated_swaps_are_grouped_and_only_as_far_as_the_spec_allows():
    values = np.concatenate([wobbling(0.4), wobbling(0.4), wobbling(0.4)[..., [0, 1, 3, 2]]])
    pairs = swapped_pairs(weigh_block(observed(values), rule_of(top_k=2)).evidence["swaps"])
    assert pairs == [("b", "c"), ("b", "d")]

    training = pd.DataFrame(np.random.default_rng(0).normal(size=(99, 4)), columns=list("abcd"))
    training["d"] = -np.exp(training["b"])
    plain = group_features(list("abcd"), {})
    assert correlated_pairs(pairs, plain, training) == [("b", "d")]

    def groups(grouping=plain, **options):
        return joined(pairs, grouping, [HypothesisOptions(**options)])

    assert groups(top_k=1) == {"b_group": ["b", "c", "d"]}
    assert groups(top_k=2) == {"b_group": ["b", "c"]}
    assert groups(top_k=3) == {}
    assert groups(reference=["c"]) == {"b_group": ["b", "d"]}
    assert groups(group_features(list("abcd"), {"c": ["c", "a"]}), top_k=1) == {"c": list("abc")}


def test_samples_past_the_limit_are_not_advised_and_the_exact_method_is():
    runs, rule = observed(wobbling(0.4), samples=100), rule_of(top_k=2)
    (finding,) = findings_of(runs, rule, most_samples=799, exact_methods=["exact_lime"])
    assert "`samples:" not in finding.next_step
    assert "`lime: {method: exact_lime}`" in finding.next_step
