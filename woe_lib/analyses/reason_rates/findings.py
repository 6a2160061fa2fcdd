"""The finding on reasons that stand in for a prohibited column."""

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
