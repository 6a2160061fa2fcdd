"""Defines a claim of the paper, and grades all claims in the same way.

A rule sees the evidence of one split, as `results.read_evidence` gives it.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

REPRODUCED, PARTLY, NOT_REPRODUCED, SKIPPED = "reproduced", "partly", "not reproduced", "skipped"
GRADING = (
    "A rule makes one check in each split, or one for each data set, model or explainer that it "
    "lists. A claim is reproduced when at least 80% of its checks hold, not reproduced when at "
    "most 20% do, and partly otherwise. A count fits the paper's when Fisher's exact test does "
    "not tell them apart at 5%, which is lenient: of 50 rows, any count from 13 to 33 fits 23. "
    "A check that is undefined does not hold."
)


class ClaimCheck(NamedTuple):
    """One test of a claim on one split.

    `values` are the numbers to show beside the paper's. `part` names the data set, model or
    explainer that they describe.
    """

    holds: bool
    values: tuple[float, ...]
    part: str = ""


@dataclass(frozen=True)
class Claim:
    """A statement of the paper, and the rule that tests it.

    `rule` describes `check` in words. If `check` yields nothing, the claim's data is missing.
    """

    statement: str
    paper: str
    rule: str
    check: Callable[[pd.DataFrame], Iterable[ClaimCheck]]
    digits: int = 0


@dataclass(frozen=True)
class GradedClaim:
    """A claim with its grade, our own figures, and how many of its checks held."""

    claim: Claim
    result: str
    ours: str
    held: int
    checks: int

    @property
    def tally(self) -> str:
        return f"{self.held} of {self.checks}" if self.checks else ""


def grade(claim: Claim, evidence: pd.DataFrame) -> GradedClaim:
    """Checks a claim on every split of the evidence, and returns its grade."""
    checks = [check for _, split in evidence.groupby("split") for check in claim.check(split)]
    held = sum(bool(check.holds) for check in checks)
    ranges = []
    for part in dict.fromkeys(check.part for check in checks):
        columns = zip(*(check.values for check in checks if check.part == part), strict=True)
        ranges.append(f"{part} {' / '.join(span(c, claim.digits) for c in columns)}".strip())
    return GradedClaim(claim, _result(held, len(checks)), "; ".join(ranges), held, len(checks))


def span(values: Sequence[float], digits: int = 0) -> str:
    """Returns the range of the values that are not NaN, as text such as "3 to 7"."""
    defined = [value for value in values if not math.isnan(value)]
    if not defined:
        return "undefined"
    ends = (f"{end:z.{digits}f}" for end in (min(defined), max(defined)))
    return " to ".join(dict.fromkeys(ends))


def _result(held: int, checks: int) -> str:
    if not checks:
        return SKIPPED
    if 5 * held >= 4 * checks:
        return REPRODUCED
    return NOT_REPRODUCED if 5 * held <= checks else PARTLY
