"""Checks a model that is served at a URL."""

from dataclasses import dataclass

from woe_lib.checks.check import Check
from woe_lib.checks.finding import Finding, finding_code
from woe_lib.errors import listed


@dataclass(frozen=True)
class EndpointInputs(Check):
    """Reports whether an endpoint declares its inputs, and which it takes as whole numbers."""

    code = finding_code(
        "endpoint_inputs",
        question="model",
        topic="Endpoint inputs",
        title="The endpoint's inputs could not be checked",
    )
    declared: bool
    whole: list[str]

    def findings(self) -> list[Finding]:
        message = "The endpoint declares its inputs, and rows are sent in those types."
        if not self.declared:
            message = (
                "The endpoint does not declare its inputs, so every feature is sent in the "
                "training data's order and types, with any fractions that LIME draws. MLflow "
                "before 2.10 hides its signature, and cuts those off for an integer input."
            )
        elif self.whole:
            message += f" LIME's fractions are rounded for {listed(self.whole)}."
        return [Finding(self.code, "pass", message, gate=False)]


@dataclass(frozen=True)
class GapsAsFalse(Check):
    """Warns that an endpoint scores a gap in these booleans exactly as it scores false."""

    code = finding_code(
        "endpoint_gaps",
        question="model",
        topic="Gaps in booleans",
        title="The endpoint may read a gap as false",
    )
    features: list[str]

    def findings(self) -> list[Finding]:
        message = (
            f"The endpoint scores a gap in {listed(self.features)} as it scores false. MLflow 2 "
            "turns a missing boolean into false before the model sees it."
        )
        fix = (
            "If the model should tell them apart, declare the input as a double, or serve it with "
            "the latest MLflow. If it fills gaps with false itself, or ignores the column, "
            "nothing is wrong."
        )
        return [Finding(self.code, "warn", message, fix, gate=False)]
