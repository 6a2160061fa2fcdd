"""Defines the base class of checks whose facts a cached stage finds."""

import operator
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import ClassVar, Self

from woe_lib.checks.finding import Finding

CHECK_TYPES: dict[str, type["Check"]] = {}


@dataclass(frozen=True)
class Check(ABC):
    """Holds the facts that one check found, in fields that JSON can hold.

    Only the facts are cached, so a change of wording applies at once. They are cached under `tag`,
    which stays the same when the class is renamed or moved. It defaults to the class's `code`.
    """

    tag: ClassVar[str]

    def __init_subclass__(cls) -> None:
        cls.tag = vars(cls).get("tag") or vars(cls)["code"]
        if CHECK_TYPES.setdefault(cls.tag, cls) is not cls:
            raise TypeError(f'Two checks have the tag "{cls.tag}". Set `tag` on {cls.__name__}.')

    @abstractmethod
    def findings(self) -> list[Finding]:
        """Words the facts as findings. The list is empty where there is nothing to say."""


@dataclass(frozen=True)
class RowCheck(Check):
    """Counts rows, so that the checks of several batches add up to the check of all the rows."""

    tag = "row_check"

    @abstractmethod
    def __add__(self, other: Self) -> Self:
        """Returns the check of this batch and the other one together."""


class FindingWarning(RuntimeWarning):
    """Carries a check's failure or warning to code that calls the library from Python."""

    def __init__(self, finding: Finding) -> None:
        super().__init__(finding)
        self.finding = finding

    def __str__(self) -> str:
        return f"{self.finding.message} {self.finding.next_step} [{self.finding.code}]"


def findings_of(checks: Iterable[Check]) -> list[Finding]:
    """Returns the findings of all the checks, in order."""
    return [finding for check in checks for finding in check.findings()]


def warn_of(checks: Iterable[Check], stacklevel: int) -> None:
    """Issues a `FindingWarning` for each problem. `stacklevel` counts from the caller."""
    for finding in findings_of(checks):
        if finding.is_problem:
            warnings.warn(FindingWarning(finding), stacklevel=stacklevel + 1)


def add_up(batches: Iterable[Sequence[RowCheck]]) -> list[RowCheck]:
    """Returns the checks of all rows, from the same list of checks for each batch of them."""
    return [reduce(operator.add, same) for same in zip(*batches, strict=True)]
