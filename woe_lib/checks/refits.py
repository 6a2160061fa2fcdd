"""Checks whether the refits are a fair test of the audited model."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from woe_lib.arrays import Floats
from woe_lib.checks.check import Check
from woe_lib.checks.finding import Finding, finding_code

# Refits of the same rows lie as far from the audited model as from each other, give or take this.
_FURTHER = 1.25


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
            return [Finding(self.code, "warn", f"{message} {figures}", fix)]
        if self.how != "files" and self.count > 1 and self.to_audited > _FURTHER * self.between:
            return [
                Finding(
                    self.code,
                    "warn",
                    f"The refits are not like the audited model. {figures} So the reasons that "
                    f"change are not only the {self.how}'s doing: `data.training` is probably a "
                    "sample of what that model saw, or it was fitted in another way.",
                    "Point `data.training` at all the rows that the model was fitted on, or refit "
                    "it yourself and list the files under `vary.model`.",
                )
            ]
        return [
            Finding(
                self.code,
                "pass",
                f"{self.count:,} refits were explained. {figures}",
                checked=self.count,
            )
        ]
