"""What a check reports."""

from collections.abc import Iterable
from dataclasses import dataclass

from woe_lib.stats.verdicts import Status

# The codes of the hypotheses' own results, by the kind of reference.
CODES = {
    "mean": "stability",
    "unvaried": "robustness",
    "list": "alignment",
    "model": "faithfulness",
    "explainer": "explainer_agreement",
    "columns": "issued_reasons",
}
PROHIBITED = "prohibited_reasons"


@dataclass(frozen=True)
class Finding:
    """One check's result. `code` is stable and has an entry in docs/findings.md.

    `message` is a sentence with the value and the threshold. `next_step` says what to do, and is
    empty for a pass. A finding with `gate` false is shown but does not count toward the verdict.
    """

    code: str
    status: Status
    message: str
    next_step: str = ""
    explainer: str | None = None
    hypothesis: str | None = None
    gate: bool = True


def any_tested(findings: Iterable[Finding]) -> bool:
    """Whether a hypothesis that counts has a result."""
    results = {*CODES.values(), PROHIBITED}
    return any(f.code in results and f.gate and f.status != "skipped" for f in findings)


def verdict_of(findings: Iterable[Finding]) -> str:
    """The worst status that counts. An audit that tested no counted hypothesis has not passed."""
    findings = list(findings)
    counted = {finding.status for finding in findings if finding.gate}
    if "fail" in counted:
        return "fail"
    return "pass" if any_tested(findings) and "warn" not in counted else "warn"
