"""What a check reports."""

from collections.abc import Iterable
from dataclasses import dataclass

from woe_lib.stats.verdicts import Status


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


def verdict_of(findings: Iterable[Finding]) -> str:
    """The worst status that counts. An audit in which no hypothesis applied has not passed."""
    findings = list(findings)
    counted = {finding.status for finding in findings if finding.gate}
    weighed = any(finding.hypothesis and finding.status != "skipped" for finding in findings)
    return "fail" if "fail" in counted else "warn" if "warn" in counted or not weighed else "pass"
