"""Defines what a check reports, and how each type of finding is named on a page."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from woe_lib.stats.verdicts import Status

Question = Literal["data", "model", "permitted", "issued", "steady", "repeat", "robust", "expected"]
"""The eight questions that an audit answers, with causes before their effects."""


class FindingType(NamedTuple):
    """Holds the wording that all findings with one code share.

    topic: a neutral name for what was checked, such as "Missing values".
    title: the heading of a failure or a warning. It must be true of every such message.
    claim: what a hypothesis of this type claims. None unless the finding is a hypothesis's result.
    question: the question that a failure or a warning bears on, if any.
    settles: whether a pass is enough to answer that question with yes.
    """

    topic: str
    title: str
    claim: str | None = None
    question: Question | None = None
    settles: bool = False


FINDING_TYPES: dict[str, FindingType] = {}


def finding_code(
    code: str,
    *,
    topic: str,
    title: str,
    question: Question | None,
    claim: str | None = None,
    settles: bool = False,
) -> str:
    """Declares a type of finding beside the check that gives it, and returns its code."""
    FINDING_TYPES[code] = FindingType(topic, title, claim, question, settles or bool(claim))
    return code


@dataclass(frozen=True)
class Finding:
    """States the result of one check. `code` is stable and has an entry in docs/findings.md.

    `message` is a sentence with the value and the threshold. `next_step` says what to do, and is
    empty for a pass. A finding with `gate` false is shown but does not count toward the verdict.

    checked: how many rows, columns or runs could have failed. A pass is earned only with some:
        one that counts and has none becomes `skipped`. None in audits that did not record it.
    people: how many rows of the audited table are known to be affected.
    question: the question that it bears on, where that is not its type's.
    """

    code: str
    status: Status
    message: str
    next_step: str = ""
    explainer: str | None = None
    hypothesis: str | None = None
    gate: bool = True
    checked: int | None = 0
    people: int | None = None
    question: Question | None = None

    def __post_init__(self) -> None:
        if self.status == "pass" and self.gate and self.checked == 0:
            object.__setattr__(self, "status", "skipped")
            object.__setattr__(self, "message", f"Nothing here could have failed. {self.message}")

    @property
    def is_problem(self) -> bool:
        """Returns whether it is a failure or a warning."""
        return self.status in ("fail", "warn")
