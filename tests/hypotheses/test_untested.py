"""What tests nothing must not pass."""

import numpy as np
import pytest

from support.weighing import STEADY, findings_of, observed, rule_of
from woe_lib.checks.finding import Finding
from woe_lib.checks.hypotheses import nothing_tested
from woe_lib.checks.verdict import verdict_of


@pytest.mark.parametrize(
    ("results", "verdict"),
    [
        ([("pass", False)], "warn"),
        ([("skipped", True), ("fail", False)], "warn"),
        ([("pass", True), ("fail", False), ("skipped", True)], "pass"),
    ],
)
def test_a_pass_needs_a_counted_hypothesis_that_was_tested(results, verdict):
    findings = [Finding("stability", status, "", "", "e", "h", gate, 9) for status, gate in results]
    findings.append(Finding("reasons_matter", "pass", "", "", "e", "h", checked=9))
    assert verdict_of(findings) == verdict
    assert len(nothing_tested(findings)) == (verdict == "warn")


@pytest.mark.parametrize("agreement", [1, 0.02])
def test_one_run_is_not_supported_by_itself(agreement):
    one = observed(STEADY[:, :1])
    (finding,) = findings_of(one, rule_of(top_k=2, min_agreement=agreement))
    assert finding.status == "warn"
    assert finding.next_step == "One run is only compared with itself. Set `runs` to 50 or more."
    listed = rule_of(reference=["a", "b"], min_agreement=agreement)
    assert findings_of(one, listed)[0].status == "pass"


def test_zeros_do_not_show_that_a_reason_is_never_given():
    rule = rule_of(reference=["d"], match="excludes", top_k=2, sign="positive")

    def results(*rows):
        findings = findings_of(observed(np.concatenate(rows)), rule)
        return [(finding.code, finding.status) for finding in findings if finding.gate]

    passed, warned = ("prohibited_reasons", "pass"), ("no_reasons", "warn")
    assert results(STEADY * 0) == [("prohibited_reasons", "skipped"), warned]
    assert results(STEADY * 0, STEADY) == [("prohibited_reasons", "warn"), warned]
    assert results(-STEADY) == [passed, warned]
    assert results(-STEADY, STEADY) == [passed]


def test_an_explainer_that_cannot_vary_keeps_its_pass_and_says_why():
    result, warning = findings_of(observed(STEADY, deterministic=True), rule_of(top_k=2))
    assert (result.status, "by construction" in result.message) == ("pass", True)
    assert (warning.code, warning.status, warning.gate) == ("nothing_varied", "warn", False)
    assert len(findings_of(observed(STEADY), rule_of(top_k=2))) == 1
