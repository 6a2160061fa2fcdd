"""Words the findings on groups of rows whose reasons hold less often than the others'."""

import json
from dataclasses import dataclass, field

from woe_lib.checks.check import Check
from woe_lib.checks.finding import Finding, finding_code
from woe_lib.stats.intervals import clopper_pearson
from woe_lib.stats.regions import FEWEST_ROWS, Contrast
from woe_lib.text import percent


@dataclass(frozen=True)
class Condition:
    """Describes the values of one column that lie in a region.

    low, high: a number is at least `low` and under `high`.
    levels: a value is one of these or, with `others`, any value but these. With no bounds and no
        levels, only missing values lie in the region or, with `others`, all the rest.
    gaps: a missing value lies in the region too.
    """

    column: str
    low: float | None = None
    high: float | None = None
    levels: list[bool | int | float | str] = field(default_factory=list)
    others: bool = False
    gaps: bool = False

    def words(self) -> str:
        """Returns the condition as a phrase, such as "age under 30"."""
        low, high = (None if end is None else _figure(end) for end in (self.low, self.high))
        if low and high:
            values = f"from {low} to under {high}"
        elif low or high:
            values = f"of {low} or more" if low else f"under {high}"
        elif self.levels:
            named = (f'"{each}"' if isinstance(each, str) else str(each) for each in self.levels)
            values = ("other than " if self.others else "") + " or ".join(named)
        else:
            return f"{'a' if self.others else 'no'} value for {self.column}"
        return f"{self.column} {values}{' (or missing)' if self.gaps else ''}"


@dataclass(frozen=True)
class WeakRegion(Check):
    """Reports a group of rows whose reasons fail more often than the rest's.

    rule: `conditions` in SQL.
    p_value: adjusted for all the regions that were tested.
    segment: the column of `data.segments` that it is a value of, or None if the search found it.
    where: the `data.where` within which it lies.
    """

    code = finding_code(
        "weak_region",
        question=None,
        topic="Groups with weaker reasons",
        title="The reasons fail more often for one group",
    )
    explainer: str
    hypothesis: str
    conditions: list[Condition]
    rule: str
    contrast: Contrast
    p_value: float
    confidence: float
    segment: str | None
    where: str | None

    @property
    def interval(self) -> tuple[float, float]:
        """Returns the confidence interval on the share of the region's rows that fall short."""
        low, high = clopper_pearson(self.contrast.short, self.contrast.rows, self.confidence)
        return float(low), float(high)

    @property
    def sentence(self) -> str:
        """Returns a sentence that compares the region's failure rate with the rest's."""
        *first, last = (each.words() for each in self.conditions)
        described = f"{', '.join(first)} and {last}" if first else last
        return (
            f"Reasons fail for {percent(self.contrast.share)} of rows with {described}, against "
            f"{percent(self.contrast.rest_share)} of the rest."
        )

    def findings(self) -> list[Finding]:
        contrast, (low, high) = self.contrast, map(percent, self.interval)
        which = "in that segment" if self.segment else "there that played no part in the search"
        message = (
            f"{self.sentence} Of {contrast.rows:,} rows {which}, {contrast.short:,} are not "
            f"supported ({low} to {high}, p {self.p_value:.2g})."
        )
        # The line break ends any comment.
        earlier = self.where and self.where + ("\n" if "--" in self.where else "")
        rule = f"({earlier}) and {self.rule}" if earlier else self.rule
        quoted = json.dumps(rule, ensure_ascii=False)
        next_step = (
            "Check the reasons that these people are given. To audit them alone, copy the spec "
            f"under another `name`, and put under `data`: `where: {quoted}`."
        )
        names = (self.explainer, self.hypothesis)
        return [Finding(self.code, "warn", message, next_step, *names, gate=False)]


@dataclass(frozen=True)
class RegionSearch(Check):
    """Reports a search for weak regions that found none, or could not be made.

    It is made only for an audit in which some rows fall short and others do not.
    rows: the most that one result applies to.
    columns: how many could be searched.
    segments: whether `data.segments` were tested.
    """

    code = WeakRegion.code
    tag = "region_search"
    rows: int
    columns: int
    segments: bool
    found: int

    def findings(self) -> list[Finding]:
        if self.found:
            return []
        segments = " No segment does clearly worse than the rest." if self.segments else ""
        if not self.columns:
            why, fix = "the features' values are not known", "Add `data.training` or `data.audit`."
        elif self.rows < FEWEST_ROWS:
            why = f"that takes {FEWEST_ROWS} rows, and there are {self.rows}"
            fix = "Set `rows: 1000` to see where the reasons fail."
        else:
            message = f"Among {self.rows:,} rows, no region was found to do worse than the rest."
            return [Finding(self.code, "pass", message + segments, gate=False)]
        message = f"No search was made for regions where the reasons fail: {why}.{segments}"
        return [Finding(self.code, "skipped", message, fix, gate=False)]


def _figure(number: float) -> str:
    return f"{number:,}".removesuffix(".0")
