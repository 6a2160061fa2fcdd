"""Checks whether the refits are a fair test of the audited model."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from woe_lib.arrays import Floats
from woe_lib.checks.check import Check
from woe_lib.checks.finding import Finding, finding_code

OTHER_WAYS = (
    'Refit it in a function of your own, with `vary: {model: {function: "module:name"}}`, or list '
    "the files of refits: `vary: {model: [a.joblib, b.joblib]}`."
)

# Refits of the same rows lie as far from the audited model as from each other, give or take this.
_FURTHER = 1.25


@dataclass(frozen=True)
class Reproduction(Check):
    """Reports whether refits on all the training rows give the audited model back.

    to_audited: the mean absolute difference of their predictions from the model's.
    between: that of the two which differ most, under other seeds and orders of the rows.
    """

    code = finding_code(
        "refit_recipe",
        question="robust",
        topic="The model's recipe",
        title="Fitting the model again does not give this model",
    )

    how: str
    to_audited: float
    between: float
    rounding: float
    rows: int

    @property
    def lost(self) -> bool:
        """Whether the refits are of some other model."""
        return self.to_audited > _FURTHER * self.between + self.rounding

    def findings(self) -> list[Finding]:
        figures = (
            f"differ from the audited model's predictions by {self.to_audited:.2g} on average, and "
            f"from each other by at most {self.between:.2g}."
        )
        if not self.lost:
            message = f"Refits on all the training rows {figures}"
            if not self.between:
                message = "A refit on all the training rows gives the model's own predictions."
            return [Finding(self.code, "pass", message, checked=self.rows)]
        fix = f"name any sample weights under `data.weight`. {OTHER_WAYS}"
        if self.how == "function":
            fix = "have the function fit the model as it was fitted."
        return [
            Finding(
                self.code,
                "warn",
                f"Refits on all the training rows {figures} So they say nothing of this model: "
                "`data.training` is a sample of what it saw, or it had weights, settings or an "
                "early stop that the refits lack.",
                f"Point `data.training` at exactly the rows that it was fitted on, and {fix}",
            )
        ]


@dataclass(frozen=True)
class Refits(Check):
    """Reports how far the refits' predictions are from the audited model's and from each other's.

    `to_audited` and `between`, of one refit and the next, are mean absolute differences.
    """

    code = finding_code(
        "refits", question="robust", topic="Refits", title="The refits do not test this model"
    )
    how: str
    count: int
    to_audited: float
    between: float
    rounding: float
    scale: str

    @classmethod
    def of(cls, how: str, audited: Floats, refits: Floats, scale: str) -> Self:
        """Builds it from predictions: `audited` (row, output), `refits` (refit, row, output)."""
        between = np.abs(np.diff(refits, axis=0)).mean() if len(refits) > 1 else 0
        gap, rounding = np.abs(refits - audited).mean(), 1e-7 * np.abs(audited).mean()
        return cls(how, len(refits), float(gap), float(between), float(rounding), scale)

    @property
    def all_same(self) -> bool:
        """Returns whether there are several refits, and they differ only by rounding."""
        return self.count > 1 and self.between <= self.rounding

    def findings(self) -> list[Finding]:
        figures = (
            f"Their predictions differ from the audited model's by {self.to_audited:.2g} on "
            f"average ({self.scale}), and from each other's by {self.between:.2g}."
        )
        if self.all_same:
            message = f"All {self.count:,} refits came out the same, so they test nothing."
            fix = "This model's fit uses no randomness. Use `vary: {model: bootstrap}`."
            fix = fix if self.how == "seed" else "Give models that were fitted apart."
            if self.how == "function":
                fix = "Have the function use its seed, as in drawing a bootstrap of the rows."
            return [Finding(self.code, "warn", f"{message} {figures}", fix)]
        return [
            Finding(
                self.code,
                "pass",
                f"{self.count:,} refits were explained. {figures}",
                checked=self.count,
            )
        ]


def untested_by(checks: Iterable[Check]) -> Literal["other_refits", "same_refits"] | None:
    """Returns why an explainer's refits test nothing, if its checks show that they do not."""
    checks = list(checks)
    if any(isinstance(check, Reproduction) and check.lost for check in checks):
        return "other_refits"
    same = any(isinstance(check, Refits) and check.all_same for check in checks)
    return "same_refits" if same else None
