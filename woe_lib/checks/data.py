"""Findings about the data: their thresholds and their wording."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from woe_lib.errors import listed
from woe_lib.findings.finding import Finding

# The chance that one check warns on audit rows drawn like the training rows, over all columns.
FALSE_ALARMS = 0.01
# The share of missing values may always rise by this much.
GAP_RISE = 0.05
# One value is enough for a finding when it is this many training ranges outside the range.
FAR_OUTSIDE = 3
# A column with a category rarer than this probably has more that training did not see.
RARE_ROWS = 10

# For each code: what passing means, what a breach is, why it may be skipped, and the next step.
COMPARISONS = {
    "unseen_categories": (
        "No feature has more unseen categories than chance explains.",
        "The audit data has categories that the training data lacks",
        "no categorical feature has values to compare",
        "Check their spelling and coding. If they are new, the model has not learnt them.",
    ),
    "missing_values_jump": (
        "No feature is missing much more often than in the training data.",
        "Missing values have jumped",
        "there is no feature",
        "Check the step that produces these columns.",
    ),
    "out_of_range": (
        "No feature leaves its training range more than chance explains.",
        "Values are outside the training range",
        "no number feature has values to compare",
        "Check their units, and list codes for a missing value in data.missing.",
    ),
    "constant_column": (
        "No feature that varies in the training data has gone constant.",
        "Columns have gone constant",
        "the audit data is too small to tell a constant column from chance",
        "Check whether a default value has replaced the real ones.",
    ),
}


@dataclass(frozen=True, eq=False)
class Breach:
    """A column in which `count` rows, such as `examples`, break an expectation."""

    column: str
    count: int
    allowed: int
    examples: Sequence[Any]
    training: pd.Series


@lru_cache(maxsize=256)
def by_chance(seen: int, of: int, rows: int, risk: float) -> int:
    """The most events that chance explains in `rows` new rows, after `seen` in `of` rows.

    This is the 1 - `risk` quantile of the beta-binomial predictive distribution. With `seen` 1
    it is the exact law of how many new values fall outside the range of `of` earlier ones.
    """
    from scipy.stats import betabinom

    if seen >= of:
        return rows
    cumulative = np.cumsum(betabinom.pmf(np.arange(rows + 1), rows, seen + 1, of - seen))
    return min(rows, int(np.searchsorted(cumulative, 1 - risk)))


def allowed_gaps(gaps: int, of: int, rows: int, risk: float) -> int:
    return max(by_chance(gaps, of, rows, risk), int((gaps / of + GAP_RISE) * rows))


def allowed_unseen(counts: pd.Series, rows: int, risk: float) -> int:
    """New categories turn up about as often as training has categories seen once (Good-Turing)."""
    if counts.min() >= RARE_ROWS:
        return 0
    return by_chance(int((counts == 1).sum()), int(counts.sum()), rows, risk)


def comparison(code: str, breaches: Sequence[Breach], rows: int) -> Finding:
    passed, fault, _, next_step = COMPARISONS[code]
    if not breaches:
        return Finding(code, "pass", passed)
    details = [_detail(code, breach, rows) for breach in breaches[:5]]
    if len(breaches) > 5:
        details.append(f"also {listed((breach.column for breach in breaches[5:]), 20)}")
    return Finding(code, "warn", f"{fault}: {'; '.join(details)}.", next_step)


def not_compared(code: str) -> Finding:
    return Finding(code, "skipped", f"Not checked: {COMPARISONS[code][2]}.", gate=False)


def _detail(code: str, breach: Breach, rows: int) -> str:
    training = breach.training
    if code == "constant_column":
        return f'"{breach.column}" has one value, against {training.nunique():,} in training'
    where = f'"{breach.column}" in {breach.count:,} of {rows:,} rows ({breach.allowed:,} allowed)'
    if code == "missing_values_jump":
        return f"{where}, against {training.isna().mean():.1%} in training"
    if code == "out_of_range":
        limits = f"{training.min():.6g} to {training.max():.6g}"
        return f"{where}, such as {breach.examples[0]:.6g} against {limits}"
    return f"{where}, such as {listed([*dict.fromkeys(breach.examples)][:3])}"


def unmet(suite: str, expectation: Any, result: Mapping[str, Any], error: str | None) -> Finding:
    """One of the user's expectations. Only a critical one, the default, fails the audit."""
    arguments = ", ".join(
        f"{key}={repr(value)[:80]}"
        for key, value in expectation.kwargs.items()
        if value is not None
    )
    if error:
        outcome = f"could not be evaluated: {error.rstrip('.')}"
    elif result.get("unexpected_count"):
        examples = [*dict.fromkeys(map(str, result.get("partial_unexpected_list", [])))][:3]
        outcome = f"is not met by {result['unexpected_count']:,} of the audit rows"
        outcome += f", such as {listed(examples)}" if examples else ""
    elif "observed_value" in result:
        outcome = f"is not met: the audit data has {str(result['observed_value'])[:200]}"
    else:
        outcome = "is not met"
    return Finding(
        "user_expectations",
        "fail" if expectation.severity == "critical" else "warn",
        f"{suite}: {expectation.type}({arguments}) {outcome}.",
        "Correct the audit data, or the expectation.",
    )


def all_met(suite: str, count: int) -> Finding:
    message = f"The audit data meets every expectation in {suite} ({count:,})."
    return Finding("user_expectations", "pass", message)


def dates(columns: Sequence[str], *, left_out: bool) -> list[Finding]:
    if not columns:
        return []
    treatment = "were left out of the model" if left_out else "are explained as categories"
    fix = "List them in data.drop, or turn" if left_out else "Turn"
    return [
        Finding(
            "date_column",
            "warn",
            f"The dates in {listed(columns, 20)} {treatment}.",
            f"{fix} them into numbers, such as an age in days. "
            "To accept them as categories, list them in data.categorical.",
        )
    ]


def ids(left_out: Sequence[str], kept: Sequence[str]) -> list[Finding]:
    treatments = (
        (left_out, "was left out of the model", "Name it in data.id or data.drop."),
        (
            kept,
            "is a feature",
            "If it only identifies rows, name it in data.id or data.drop, and refit any model "
            "of your own without it.",
        ),
    )
    return [
        Finding(
            "id_like_column",
            "warn",
            f"What looks like an id, different in nearly every row, {treatment}: "
            f"{listed(columns, 20)}.",
            next_step,
        )
        for columns, treatment, next_step in treatments
        if columns
    ]


def passed_over(notes: Sequence[str]) -> list[Finding]:
    """Titles and other sheets do not change the result, but a reader should know of them."""
    if not notes:
        return []
    more = f" There are {len(notes) - 5:,} more like these." if len(notes) > 5 else ""
    return [Finding("text_passed_over", "pass", " ".join(notes[:5]) + more)]
