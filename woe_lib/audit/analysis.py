"""Runs the analyses that `woe_lib.analyses` lists, once the runs have been weighed."""

from dataclasses import dataclass, field

from woe_lib.analyses import analyses, analysis_module
from woe_lib.audit.cache.stage import Runner
from woe_lib.audit.measurements import AuditInputs, Measurements
from woe_lib.checks.finding import Finding
from woe_lib.spec.audit import Spec
from woe_lib.store.attempts import Attempt
from woe_lib.store.schemas import Line


@dataclass(frozen=True)
class RunningAudit:
    """An audit that has been measured and is not yet published."""

    attempt: Attempt
    spec: Spec
    inputs: AuditInputs
    measured: Measurements


@dataclass(frozen=True)
class AnalysisResult:
    """What an analysis adds to an audit: findings, and lines of its own table."""

    findings: list[Finding]
    lines: list[Line] = field(default_factory=list)


def analyse(runner: Runner, audit: RunningAudit) -> dict[str, list[AnalysisResult]]:
    """Returns the results of every analysis, by its name."""
    return {name: analysis_module(name, "run").run(runner, audit) for name in analyses()}
