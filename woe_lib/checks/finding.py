"""Defines what a check reports, and how each type of finding is named on a page."""

from dataclasses import dataclass
from typing import NamedTuple

from woe_lib.stats.verdicts import Status


class FindingType(NamedTuple):
    """Holds the wording that all findings with one code share.

    topic: a neutral name for what was checked, such as "Missing values".
    title: the heading of a failure or a warning. It must be true of every such message.
    claim: what a hypothesis of this type claims. None unless the finding is a hypothesis's result.
    """

    topic: str
    title: str
    claim: str | None = None


FINDING_TYPES: dict[str, FindingType] = {}


def finding_code(code: str, *, topic: str, title: str, claim: str | None = None) -> str:
    """Declares a type of finding beside the check that gives it, and returns its code."""
    FINDING_TYPES[code] = FindingType(topic, title, claim)
    return code


@dataclass(frozen=True)
class Finding:
    """States the result of one check. `code` is stable and has an entry in docs/findings.md.

    `message` is a sentence with the value and the threshold. `next_step` says what to do, and is
    empty for a pass. A finding with `gate` false is shown but does not count toward the verdict.
    """

    code: str
    status: Status
    message: str
    next_step: str = ""
    explainer: str | None = None
    hypothesis: str | None = None
    gate: bool = True

    @property
    def is_problem(self) -> bool:
        """Returns whether it is a failure or a warning."""
        return self.status in ("fail", "warn")
