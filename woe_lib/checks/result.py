"""Holds an explainer's result under one hypothesis, with all that its finding and remedies need."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from woe_lib.checks.census import census_advice
from woe_lib.hypotheses.hypothesis import Hypothesis
from woe_lib.hypotheses.regrouping import Regrouping
from woe_lib.hypotheses.summary import Summary, main_cause
from woe_lib.hypotheses.untested import Untested
from woe_lib.spec.method import MethodOptions
from woe_lib.stats.selection import ROUNDING


class BudgetForecast(NamedTuple):
    """Forecasts the mean agreement, and the share of rows supported, at a budget of `samples`."""

    samples: int
    agreement: float
    supported: float


@dataclass(frozen=True)
class RemedyHints:
    """Holds the remedies that the runs suggest for a result that falls short.

    swapped: the two features that most often trade places under the variation.
    regrouping: groups that would join features which trade places.
    """

    swapped: tuple[str, ...] = ()
    regrouping: Regrouping | None = None


@dataclass(frozen=True, kw_only=True)
class HypothesisResult:
    """Holds the summary of a result's rows, and the changes that the spec and the model allow.

    name: the hypothesis's name in the spec.
    options: the explainer's options.
    forecast: the results that are forecast at each multiple of the explainer's budget.
    runs_from: what sets the number of runs: the spec's `runs`, `runs: auto`, or the user's files.
    most_samples: the largest budget that would be accepted.
    exact_methods: the methods without sampling noise that can read the model.
    possible_vary: a `vary` that would be accepted for this explainer, if any would.
    twins: the other explainers of the spec that differ from this one only in `vary`.
    varied_twin: another explainer of the spec that is this one with a `vary`.
    taken: the names of the spec's explainers and hypotheses.
    """

    explainer: str
    name: str
    hypothesis: Hypothesis
    options: MethodOptions
    summary: Summary
    untested: Untested | None = None
    forecast: Mapping[float, BudgetForecast] = field(default_factory=dict)
    hints: RemedyHints = field(default_factory=RemedyHints)
    runs_from: Literal["spec", "auto", "files"] = "spec"
    most_samples: int | None = None
    exact_methods: Sequence[str] = ()
    possible_vary: dict[str, Any] | None = None
    classifier: bool = False
    twins: Mapping[str, MethodOptions] = field(default_factory=dict)
    varied_twin: str | None = None
    taken: Sequence[str] = ()

    @property
    def short(self) -> bool:
        """Returns whether the hypothesis was tested and did not pass."""
        return self.summary.status in ("warn", "fail")

    @property
    def by_construction(self) -> bool:
        """Returns whether the hypothesis compares runs that cannot differ."""
        return (
            self.hypothesis.kind == "mean" and 0 < self.summary.rows == self.summary.deterministic
        )

    @property
    def cause(self) -> str:
        """Returns the commonest cause among the rows that fall short."""
        return main_cause(self.summary, self.hypothesis)[0]

    @property
    def obstacle(self) -> str:
        """What most stands in the way of a pass.

        It is `cause`, "whole_table", "untested", "too_few_rows" or "undecided".
        """
        summary = self.summary
        if summary.census and census_advice(summary.census, self.hypothesis):
            return "whole_table"
        if summary.status == "warn" and summary.tally.too_few_tested(self.hypothesis.tolerance):
            return "untested"
        if summary.short <= summary.rows * self.hypothesis.tolerance + ROUNDING:
            return "too_few_rows"
        # Most rows that fall short agree often enough, but have too few runs to show it.
        undecided = (
            self.cause in ("input", "model")
            and summary.status == "warn"
            and self.runs_from != "auto"
            and 2 * summary.verdicts["undecided"] > summary.short
            and (summary.agreement or 0) > self.hypothesis.min_agreement
        )
        return "undecided" if undecided else self.cause
