"""Adds an audit's findings up to its verdict."""

from collections.abc import Iterable

from woe_lib.checks.catalog import finding_type
from woe_lib.checks.finding import Finding


def any_tested(findings: Iterable[Finding]) -> bool:
    """Returns whether a hypothesis that counts toward the verdict has a result."""
    return any(f.gate and f.status != "skipped" and is_result(f) for f in findings)


def is_result(finding: Finding) -> bool:
    """Returns whether the finding states a hypothesis's result, and is not only about one."""
    return finding_type(finding.code).claim is not None


def verdict_of(findings: Iterable[Finding]) -> str:
    """Returns the worst status that counts. An audit that tested no hypothesis cannot pass."""
    findings = list(findings)
    statuses = {finding.status for finding in findings if finding.gate}
    if "fail" in statuses:
        return "fail"
    return "pass" if any_tested(findings) and "warn" not in statuses else "warn"
