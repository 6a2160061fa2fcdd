"""Checks that the audited model gives the scores that production logged."""

from dataclasses import dataclass, field

from woe_lib.checks.check import Check
from woe_lib.checks.finding import Finding, finding_code


@dataclass(frozen=True)
class ScoreMiss:
    """Describes a row whose logged score differs from the model's output."""

    row_id: str
    logged: str
    computed: float


@dataclass(frozen=True)
class ProductionScore(Check):
    """Compares the model's outputs with production's log. With no `rows`, there is no log.

    reading: which output the log was taken to hold.
    fits_instead: another output, which matches every row.
    coarse_step: the step between logged values, where it is too large to tell models apart.
    fits_as: an expression of `prediction` that matches every row.
    """

    code = finding_code(
        "production_score",
        question="model",
        settles=True,
        topic="Production's scores",
        title="The model is not shown to give production's scores",
    )
    rows: int = 0
    unlogged: int = 0
    reading: str = ""
    missed: int = 0
    worst: list[ScoreMiss] = field(default_factory=list)
    fits_instead: str | None = None
    coarse_step: float | None = None
    fits_as: str | None = None

    @property
    def reproduced(self) -> bool:
        """Returns whether every audited row has a logged score that the model reproduces."""
        return bool(self.rows) and not (self.unlogged or self.missed or self.coarse_step)

    def findings(self) -> list[Finding]:
        if not self.rows:
            message = "The model's outputs were not compared with production's."
            advice = "Name the column with the score that production logged under `data.score`."
            return [Finding(self.code, "skipped", message, advice)]
        compared = self.rows - self.unlogged
        if self.coarse_step:
            message = (
                f"The logged score moves in steps of {self.coarse_step:g}, which is too coarse to "
                "tell this model from another, so it proves nothing."
            )
            advice = "Under `data.score`, name the score itself, with more digits, not a decision."
            return [Finding(self.code, "warn", message, advice)]
        if self.missed:
            return [self._failure(compared)]
        matched = (
            f"The model's {self.reading} matches the logged score on all {compared:,} audited rows"
            f"{' that have one' if self.unlogged else ''}, to the digits logged."
        )
        if not self.unlogged:
            return [Finding(self.code, "pass", matched, checked=compared)]
        message = f"{self.unlogged:,} of {self.rows:,} audited rows have no number in `data.score`."
        advice = "Audit the rows that production scored, or check the column."
        message += f" {matched}" if compared else ""
        return [
            Finding(self.code, "warn", message, advice, checked=self.rows, people=self.unlogged)
        ]

    def _failure(self, compared: int) -> Finding:
        worst = "; ".join(
            f'row "{miss.row_id}" logged {miss.logged}, model {miss.computed:.9g}'
            for miss in self.worst
        )
        advice = (
            "The explanations are not of what production ran. Check the model's version, the "
            "columns' order and types, and any step before or after the model."
        )
        if self.fits_as:
            advice = (
                "The log follows the model on another scale. If production rescales its scores in "
                f"this way: Under `data`, add `score_as: {self.fits_as}`."
            )
        if self.fits_instead:
            advice = (
                f"The log matches its {self.fits_instead} on every row. Check which class "
                "`output` should name, and that the model's labels are production's."
            )
        message = (
            f"The model's {self.reading} differs from the logged score on {self.missed:,} of "
            f"{compared:,} audited rows, beyond the digits logged. The worst: {worst}."
        )
        return Finding(self.code, "fail", message, advice, checked=compared, people=self.missed)
