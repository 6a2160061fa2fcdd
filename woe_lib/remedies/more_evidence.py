"""Defines the remedies for a result that the audit has too little evidence to decide."""

from woe_lib import limits
from woe_lib.checks.result import HypothesisResult
from woe_lib.remedies.remedy import Remedy
from woe_lib.stats.looks import RUN_LOOKS, RUNS_FOR_EVERY_RUN
from woe_lib.stats.verdicts import rows_needed, runs_needed
from woe_lib.text import counted


class MoreRows(Remedy):
    """Audits every row."""

    obstacles = ("too_few_rows",)

    def advice(self, result: HypothesisResult) -> str:
        summary, hypothesis = result.summary, result.hypothesis
        if hypothesis.tolerance == 0:
            exact = (
                ""
                if hypothesis.about_variation
                else " Or use an exact method, which checks every row."
            )
            return f"Set `rows: all`.{exact}"
        if summary.sample.sequential:
            return "Set `rows: all`."
        needed = rows_needed(
            summary.short / summary.rows, hypothesis.tolerance, hypothesis.confidence
        )
        rate = f"At this rate {counted(needed, 'row')} would. " if needed else ""
        return f"{rate}Set `rows: auto`."


class MoreRuns(Remedy):
    """Explains each row more often."""

    obstacles = ("too_few_runs", "undecided")

    def advice(self, result: HypothesisResult) -> str:
        if result.obstacle == "undecided":
            return "Supply more files." if result.runs_from == "files" else "Set `runs: auto`."
        needed = runs_needed(result.hypothesis.min_agreement, result.hypothesis.confidence)
        needed = RUNS_FOR_EVERY_RUN if needed == 1 else needed
        if needed > limits.RUNS:
            return f"Nor can the limit of {limits.RUNS:,}. Lower `min_agreement`."
        if result.runs_from == "files":
            return f"Supply {needed} or more runs, or lower `min_agreement`."
        stops = f"`runs: auto` stops at {RUN_LOOKS[-1]}. " if result.runs_from == "auto" else ""
        return f"{stops}Set `runs` to {needed} or more."
