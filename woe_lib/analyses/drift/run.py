"""Compares each explainer with its baseline, and asks what moved it if the model has changed."""

from woe_lib.analyses.drift.causes import find_causes
from woe_lib.analyses.drift.compare import BaselineComparison, CompareWithBaselines
from woe_lib.audit.analysis import AnalysisResult, RunningAudit
from woe_lib.audit.cache.stage import Runner
from woe_lib.errors import InputError


def run(runner: Runner, audit: RunningAudit) -> list[AnalysisResult]:
    """Returns one result for each explainer."""
    return [
        _with_causes(runner, audit, each) if isinstance(each, BaselineComparison) else each
        for each in runner.run(CompareWithBaselines(audit), after=[audit.measured.totals])
    ]


def _with_causes(
    runner: Runner, audit: RunningAudit, comparison: BaselineComparison
) -> AnalysisResult:
    try:
        return comparison.result(find_causes(runner, audit, comparison))
    except InputError as error:
        # Today's audit stands, whatever has become of the earlier model.
        return comparison.result(str(error))
