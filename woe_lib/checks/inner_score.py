"""Says which score an exact method explains, where the model is a wrapper around others."""

from dataclasses import dataclass
from typing import Literal

from woe_lib.checks.check import Check
from woe_lib.checks.finding import Finding, finding_code

_LEAST_AGREEMENT = 0.98
_SCALES = {"log_odds": "log-odds", "log_value": "log of the prediction", "value": "prediction"}


@dataclass(frozen=True)
class ExplainedScore(Check):
    """Names the inner score.

    agreement: its rank correlation with the model's own, where the one is no function of the other.
    """

    code = finding_code(
        "inner_score",
        question="model",
        topic="The score that is explained",
        title="The score that is explained ranks rows otherwise than the model's",
    )
    kind: Literal["rising", "mean", "folds"]
    members: int
    first: str
    scale: str
    agreement: float | None

    def findings(self) -> list[Finding]:
        scale = self.scale.removeprefix("inner_")
        scale = _SCALES.get(scale, scale)
        if self.kind == "rising":
            message = (
                f"The reasons explain the {scale} of the {self.first} inside the model. The "
                "model's own score rises with that, and is the one that decides."
            )
        else:
            parts = "folds, before calibration" if self.kind == "folds" else "members"
            message = (
                f"The reasons explain the mean {scale} of the model's {self.members} {parts}. "
            )
            message += (
                "That is the model's own score."
                if self.agreement is None
                else f"Its rank correlation with the model's own score is {self.agreement:.3f}."
            )
        if self.agreement is None or self.agreement >= _LEAST_AGREEMENT:
            return [Finding(self.code, "pass", message, gate=False)]
        return [Finding(self.code, "warn", message, "Use `kernel_shap`, which explains the whole.")]
