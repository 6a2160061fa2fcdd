"""Words the findings from comparing the audit data with the training data and expectations."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from woe_lib.checks.check import Check
from woe_lib.checks.feeds import FIX_THE_FEED, ColumnFault
from woe_lib.checks.finding import Finding, finding_code
from woe_lib.errors import listed
from woe_lib.text import percent

# The chance that one check warns on audit rows drawn like the training rows, over all columns.
FALSE_ALARMS = 0.01
# The share of missing values may always rise by this much.
GAP_RISE = 0.05
# One value is enough for a finding when it is this many training ranges outside the range.
FAR_OUTSIDE = 3
# A column with a category rarer than either probably has more that training did not see.
RARE_ROWS, RARE_SHARE = 10, 0.05


class _Wording(NamedTuple):
    """Holds the sentences of one comparison with the training data."""

    passed: str
    breached: str
    why_skipped: str
    next_step: str


COMPARISONS = {
    finding_code(
        "unseen_categories",
        question="data",
        settles=True,
        topic="Unseen categories",
        title="Inputs hold categories that training did not",
    ): _Wording(
        "No feature has more unseen categories than chance explains.",
        "The audit data has categories that the training data lacks",
        "no categorical feature has values to compare",
        "Check their spelling and coding. If they are new, the model has not learnt them.",
    ),
    finding_code(
        "missing_values_jump",
        question="data",
        settles=True,
        topic="Missing values",
        title="More inputs are missing than in training",
    ): _Wording(
        "No feature is missing much more often than in the training data.",
        "Missing values have jumped",
        "there is no feature",
        "Check the step that produces these columns.",
    ),
    finding_code(
        "out_of_range",
        question="data",
        settles=True,
        topic="Values out of range",
        title="Inputs are outside their training range",
    ): _Wording(
        "No feature leaves its training range more than chance explains.",
        "Values are outside the training range",
        "no number feature has values to compare",
        "Check their units, and list codes for a missing value in data.missing.",
    ),
    finding_code(
        "constant_column",
        question="data",
        settles=True,
        topic="Constant column",
        title="An input has gone constant",
    ): _Wording(
        "No feature that varies in the training data has gone constant.",
        "Columns have gone constant",
        "the audit data is too small to tell a constant column from chance",
        "Check whether a default value has replaced the real ones.",
    ),
}


@lru_cache(maxsize=256)
def by_chance(seen: int, of: int, rows: int, risk: float) -> int:
    """Returns the most events that chance explains in `rows` new rows, after `seen` in `of` rows.

    This is the 1 - `risk` quantile of the beta-binomial predictive distribution. With `seen` 1
    it is the exact law of how many new values fall outside the range of `of` earlier ones.
    """
    from scipy.stats import betabinom

    if seen >= of:
        return rows
    cumulative = np.cumsum(betabinom.pmf(np.arange(rows + 1), rows, seen + 1, of - seen))
    return min(rows, int(np.searchsorted(cumulative, 1 - risk)))


def allowed_gaps(gaps: int, of: int, rows: int, risk: float) -> int:
    """Returns how many of `rows` may be missing, when `gaps` of `of` training rows are."""
    return max(by_chance(gaps, of, rows, risk), int((gaps / of + GAP_RISE) * rows))


def allowed_unseen(counts: pd.Series, rows: int, risk: float) -> int:
    """Returns how many of `rows` may hold a new category, given the training `counts`.

    New categories turn up about as often as training has categories seen once (Good-Turing).
    """
    if counts.min() >= max(RARE_ROWS, RARE_SHARE * counts.sum()):
        return 0
    return by_chance(int((counts == 1).sum()), int(counts.sum()), rows, risk)


@dataclass(frozen=True)
class Breach:
    """Describes a column in which `count` rows, such as `examples`, break an expectation.

    In the training data it has `distinct` values, a share `gaps` of missing values, and for
    numbers the range `span`, which is rounded outward.
    """

    column: str
    count: int
    allowed: int
    examples: list[str]
    distinct: int
    gaps: float
    span: tuple[float, float] | None


@dataclass(frozen=True)
class DataComparison(ColumnFault):
    """Reports one of `COMPARISONS`. `breaches` is None where it applies to no column."""

    tag = "comparison_with_training"
    code: str
    breaches: list[Breach] | None
    rows: int

    @property
    def suspects(self) -> list[str]:
        """The columns that have gone dead, with one value or none in every row."""
        return [
            each.column
            for each in self.breaches or ()
            if self.code == "constant_column"
            or (self.code == "missing_values_jump" and each.count == self.rows)
        ]

    def findings(self) -> list[Finding]:
        passed, fault, skipped, next_step = COMPARISONS[self.code]
        if (breaches := self.breaches) is None:
            return [Finding(self.code, "skipped", f"Not checked: {skipped}.", gate=False)]
        if not breaches:
            return [Finding(self.code, "pass", passed, checked=self.rows)]
        details = [self._detail(breach) for breach in breaches[:5]]
        if len(breaches) > 5:
            details.append(f"also {listed((breach.column for breach in breaches[5:]), 20)}")
        message = f"{fault}: {'; '.join(details)}."
        if self.status == "warn":
            return [Finding(self.code, "warn", message, next_step)]
        message += (
            " The model leans on "
            f"{listed(name for name in self.suspects if name in self.leaned_on)}."
        )
        return [
            Finding(self.code, "fail", message, f"{next_step} {FIX_THE_FEED}", people=self.rows)
        ]

    def _detail(self, breach: Breach) -> str:
        if self.code == "constant_column":
            usual = f"where training has {breach.distinct:,} different ones"
            return f'"{breach.column}" has one value in all {self.rows:,} rows, {usual}'
        counts = f"{breach.count:,} of {self.rows:,} rows ({breach.allowed:,} allowed)"
        where = f'"{breach.column}" in {counts}'
        if self.code == "missing_values_jump":
            return f"{where}, against {percent(breach.gaps)} in training"
        if self.code == "out_of_range" and breach.span:
            limits = f"{breach.span[0]:.6g} to {breach.span[1]:.6g} (rounded outward)"
            return f"{where}, such as {float(breach.examples[0]):.6g} against {limits}"
        return f"{where}, such as {listed(breach.examples)}"


@dataclass(frozen=True)
class NotCompared(Check):
    """Reports that the audited rows are the training data, which cannot differ from itself."""

    code = next(iter(COMPARISONS))
    tag = "no_comparison"

    def findings(self) -> list[Finding]:
        message = "Not checked: the audited rows are the training data."
        step = "To check them, give the rows that production scored as `data.audit`."
        return [Finding(code, "skipped", message, step, gate=False) for code in COMPARISONS]


@dataclass(frozen=True)
class Unmet:
    """Describes a user's expectation that is not met. `arguments` and `observed` are text."""

    kind: str
    arguments: dict[str, str]
    critical: bool
    error: str | None
    rows: int | None
    examples: list[str]
    observed: str | None

    def outcome(self) -> str:
        """Returns the end of a sentence that says how the expectation failed."""
        if self.error:
            return f"could not be evaluated: {self.error.rstrip('.')}"
        if self.rows:
            examples = f", such as {listed(self.examples)}" if self.examples else ""
            return f"is not met by {self.rows:,} of the audit rows{examples}"
        if self.observed is not None:
            return f"is not met: the audit data has {self.observed}"
        return "is not met"


@dataclass(frozen=True)
class UserExpectations(Check):
    """Reports on a suite of `count` expectations.

    Only a critical one, the default, fails audits.
    """

    code = finding_code(
        "user_expectations",
        question="data",
        settles=True,
        topic="Your expectations",
        title="The data breaks one of your expectations",
    )
    suite: str
    count: int
    unmet: list[Unmet]

    def findings(self) -> list[Finding]:
        met = f"The audit data meets every expectation in {self.suite} ({self.count:,})."
        return [*map(self._finding, self.unmet)] or [
            Finding(self.code, "pass", met, checked=self.count)
        ]

    def _finding(self, unmet: Unmet) -> Finding:
        arguments = ", ".join(f"{key}={value}" for key, value in unmet.arguments.items())
        return Finding(
            self.code,
            "fail" if unmet.critical else "warn",
            f"{self.suite}: {unmet.kind}({arguments}) {unmet.outcome()}.",
            "Correct the audit data, or the expectation.",
        )
