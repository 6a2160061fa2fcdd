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
                "training data's order and types, with any fractions that LIME draws."
            )
        elif self.whole:
            message += f" LIME's fractions are rounded for {listed(self.whole)}."
        return [Finding(self.code, "pass", message, gate=False)]
