"""Defines the base classes of remedies. Findings print their advice, and `woe tune` tries them."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import TYPE_CHECKING, ClassVar

from woe_lib.checks.result import HypothesisResult

if TYPE_CHECKING:
    from woe_lib.remedies.tuning.search import Search
    from woe_lib.remedies.tuning.trial import Trial

# Under any other reference, the cut and the groups are part of what the reference says.
FREE_REFERENCES = ("mean", "unvaried", "explainer")


class Remedy(ABC):
    """One kind of change that may bring a result to a pass.

    obstacles: the values of `HypothesisResult.obstacle` for which a finding advises it.
    caveat: what it costs besides time, which `woe tune` says if it chooses it.
    reweighs: whether it can be tried on runs that have been made already.
    tuned: whether `woe tune` tries it.
    """

    obstacles: ClassVar[tuple[str, ...]] = ()
    caveat: ClassVar[str] = ""
    reweighs: ClassVar[bool] = False
    tuned: ClassVar[bool] = False

    @abstractmethod
    def advice(self, result: HypothesisResult) -> str:
        """Returns what to do, or "". Any line that it offers to paste would be accepted."""


class TunableRemedy(Remedy):
    """A remedy that is a change to the spec, which `woe tune` can try."""

    tuned = True

    @abstractmethod
    def trials(self, search: "Search", base: "Trial") -> Iterator["Trial"]:
        """Lazily yields trials of the remedy on top of `base`, from the least change upwards."""
