"""Words the finding on whether the reasons move the output more than other features would."""

from dataclasses import dataclass
from typing import Literal

from woe_lib.checks.check import Check
from woe_lib.checks.finding import Finding, finding_code
from woe_lib.stats.intervals import clopper_pearson
from woe_lib.text import percent

# Even exact reasons lose to the average set on a few rows, so no stricter tolerance applies.
LEAST_TOLERANCE = 0.1
_CONFIDENCE = 0.95

Obstacle = Literal["endpoint", "imported", "slopes", "best"]
_OBSTACLES: dict[Obstacle, tuple[str, str]] = {
    "endpoint": (
        "it would send the endpoint thousands of rows for each one tested",
        "To run this test, audit the model file.",
    ),
    "imported": (
        "these runs were made elsewhere, perhaps for another model or class",
        "To run this test, add an explainer that is not imported.",
    ),
    "best": (
        "it measures from the average row, and points below the maximum from the best",
        "To run this test, add an explainer with `relative_to: average`.",
    ),
    "slopes": (
        "slopes do not claim to say how far a feature moved the output",
        "To run this test, set `discretizer: quartile`.",
    ),
}


@dataclass(frozen=True)
class ReasonsMatter(Check):
    """Reports whether deleting the reasons moves the output more than deleting random features.

    Of `tested` rows, drawn from `rows`, `idle` have reasons that do no better than random ones.
    `effect` and `random_effect` are means over the tested rows, on `scale`.
    """

    code = finding_code(
        "reasons_matter",
        question="expected",
        topic="Effect of the reasons",
        title="The reasons are not shown to move the output more than others would",
    )
    explainer: str
    hypothesis: str
    rows: int
    tested: int
    idle: int
    effect: float
    random_effect: float
    scale: str
    tolerance: float
    gate: bool

    def findings(self) -> list[Finding]:
        share, limit = self.idle / self.tested, max(self.tolerance, LEAST_TOLERANCE)
        low, high = map(float, clopper_pearson(self.idle, self.tested, _CONFIDENCE))
        sample = f", a seeded sample of {self.rows:,}" if self.tested < self.rows else ""
        message = (
            f"Taking the reasons away moves the output by {self.effect:.3g} on average "
            f"({self.scale}), and random features by {self.random_effect:.3g}. The reasons do no "
            f"better on {self.idle:,} of {self.tested:,} rows{sample}: {percent(share)} "
            f"({percent(low)} to {percent(high)}), where {percent(limit)} is allowed."
        )
        names = (self.explainer, self.hypothesis)
        if share <= limit:
            return [Finding(self.code, "pass", message, "", *names, self.gate, checked=self.tested)]
        next_step = (
            "See those rows with `from deletion where not matters`. If they are many, these "
            "reasons are not what moves this model: compare a SHAP method."
        )
        clear = bool(low > limit)
        message += (
            " So few rows cannot tell that from chance, so it does not count." if not clear else ""
        )
        return [Finding(self.code, "warn", message, next_step, *names, gate=self.gate and clear)]


@dataclass(frozen=True)
class NoDeletion(Check):
    """Reports why the deletion test was skipped for an explainer."""

    code = ReasonsMatter.code
    tag = "deletion_skipped"
    explainer: str
    obstacle: Obstacle

    def findings(self) -> list[Finding]:
        why, next_step = _OBSTACLES[self.obstacle]
        message = f"The test of whether the reasons move the output was not made: {why}."
        return [Finding(self.code, "skipped", message, next_step, self.explainer, gate=False)]
