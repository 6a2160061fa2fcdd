"""The base class of checks whose facts a cached stage finds."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar

from woe_lib.checks.finding import Finding

CHECK_TYPES: dict[str, type["Check"]] = {}


@dataclass(frozen=True)
class Check(ABC):
    """The facts that one check found, in fields that JSON can hold.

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


def findings_of(checks: Iterable[Check]) -> list[Finding]:
    """Returns the findings of all the checks, in order."""
    return [finding for check in checks for finding in check.findings()]
