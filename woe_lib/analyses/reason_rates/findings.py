"""The findings on the reasons that people get: proxies, and reasons that have no code."""

from dataclasses import dataclass

from woe_lib.checks.check import Check
from woe_lib.checks.finding import Finding, finding_code
from woe_lib.text import counted, percent


@dataclass(frozen=True)
class Proxy:
    """A `feature` that explains the share `strength` of a prohibited `column`'s variance."""

    feature: str
    column: str
    strength: float
    given_to: int


@dataclass(frozen=True)
class Proxies(Check):
    """The proxies among `tried` pairs of a reason and a prohibited column, the strongest first."""

    code = finding_code(
        "proxy",
        question="permitted",
        topic="Proxies",
        title="A reason stands in for a prohibited column",
    )

    found: list[Proxy]
    tried: int
    rows: int

    def findings(self) -> list[Finding]:
        if not self.found:
            message = "No feature that is given as a reason predicts a prohibited column well."
            return (
                [Finding(self.code, "pass", message, gate=False, checked=self.tried)]
                if self.tried
                else []
            )
        cases = "; ".join(
            f'"{each.feature}", a reason for {each.given_to:,} of {counted(self.rows, "row")}, '
            f'alone explains {percent(each.strength)} of the variation in "{each.column}"'
            for each in self.found[:5]
        )
        step = "Have the model's owner and compliance judge whether it may be a reason."
        return [Finding(self.code, "warn", f"{cases}.", step, gate=False, checked=self.tried)]


@dataclass(frozen=True)
class UncodedReasons(Check):
    """`given` has, for each reason with no code, how many of the `rows` get it."""

    code = finding_code(
        "uncoded_reason",
        question="issued",
        topic="Reasons with no code",
        title="A reason has no code",
    )

    given: dict[str, int]
    rows: int

    def findings(self) -> list[Finding]:
        if not self.given:
            message = "Every feature that is given as a reason has a code."
            return [Finding(self.code, "pass", message, checked=self.rows)]
        most = sorted(self.given.items(), key=lambda item: -item[1])[:5]
        cases = ", ".join(f'"{name}" for {n:,} of {counted(self.rows, "row")}' for name, n in most)
        message = (
            f"`data.reasons` has no code for these reasons, so no letter can state them: {cases}."
        )
        return [Finding(self.code, "warn", message, "Add a line for each to the sheet of codes.")]
