"""Checks that every reason that someone gets has a code that is true of them."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Self

from woe_lib.checks.check import RowCheck
from woe_lib.checks.finding import Finding, finding_code
from woe_lib.text import counted


@dataclass(frozen=True)
class UncodedReasons(RowCheck):
    """`given` has, for each reason, how many of the `rows` get it with no code that is true."""

    code = finding_code(
        "uncoded_reason",
        question="issued",
        topic="Reasons with no code",
        title="A reason has no code",
    )

    given: dict[str, int]
    rows: int

    def __add__(self, other: Self) -> Self:
        given = Counter(self.given) + Counter(other.given)
        return replace(self, given=dict(given), rows=self.rows + other.rows)

    def findings(self) -> list[Finding]:
        if not self.given:
            message = "Every reason that is given has a code that is true."
            return [Finding(self.code, "pass", message, checked=self.rows)]
        most = sorted(self.given.items(), key=lambda item: -item[1])[:5]
        cases = ", ".join(f'"{name}" for {n:,} of {counted(self.rows, "row")}' for name, n in most)
        message = (
            "`data.reasons` has no true code for these reasons, so no letter can state them: "
            f"{cases}."
        )
        step = (
            "Add a line for each to the sheet. Where its `low` or `high` is not true of "
            "everybody, add one with no direction."
        )
        return [Finding(self.code, "warn", message, step)]
