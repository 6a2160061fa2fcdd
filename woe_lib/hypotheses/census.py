"""What was found under one hypothesis in every row of the audited table, beyond its sample."""

from collections import Counter
from dataclasses import astuple, dataclass, field, replace
from typing import Self

from woe_lib.hypotheses.letters import NEED_AN_EXPLAINER
from woe_lib.stats.verdicts import Tally

# Where this share of the letters differs, and more than a handful, it is not they that are at
# fault.
_SYSTEMATIC_SHARE, _SYSTEMATIC_LETTERS = 0.2, 25
_NEARLY_ALL, _FEWEST_LETTERS = 0.8, 10
# Letters that differ, but carry this much of the weight, come from an explainer much like this one.
_CLOSE = 0.6


@dataclass(frozen=True)
class Census:
    """Counts of rows, which add up over the batches of a table.

    explained: whether the explainer ran on every row. Otherwise only the letters were read.
    needs_no_rows: whether the model can use none of the prohibited features.
    unusable: the prohibited columns that the model cannot use.
    letters: how many rows have a letter.
    faults: the letters that have each fault.
    stated: the letters that state each prohibited or unknown reason, by its text.
    about: the columns that each of those texts stands for.
    computed: the rows whose recomputed reasons break the hypothesis.
    fits: the letters that would match under each other set-up.
    coverage: summed over the letters that differ.
    shorter: the letters that only leave reasons out. They are not among those `computed`.
    """

    tally: Tally
    explained: bool = False
    needs_no_rows: bool = False
    unusable: list[str] = field(default_factory=list)
    letters: int = 0
    faults: dict[str, int] = field(default_factory=dict)
    stated: dict[str, int] = field(default_factory=dict)
    about: dict[str, list[str]] = field(default_factory=dict)
    computed: int = 0
    fits: dict[str, int] = field(default_factory=dict)
    coverage: float = 0
    shorter: int = 0

    def __add__(self, other: Self) -> Self:
        pairs = zip(astuple(self.tally), astuple(other.tally), strict=True)
        return replace(
            self,
            tally=Tally(*map(sum, pairs)),
            letters=self.letters + other.letters,
            faults=dict(Counter(self.faults) + Counter(other.faults)),
            stated=dict(Counter(self.stated) + Counter(other.stated)),
            about=self.about | other.about,
            computed=self.computed + other.computed,
            fits=dict(Counter(self.fits) + Counter(other.fits)),
            coverage=self.coverage + other.coverage,
            shorter=self.shorter + other.shorter,
        )

    @property
    def set_up(self) -> str | None:
        """Why so many letters differ that the cause is the set-up, or None if they are few.

        It is a key of `fits`, "shorter", "background" or "other".
        """
        if not self.letters or self.faults.keys().isdisjoint(NEED_AN_EXPLAINER):
            return None
        if self.shorter >= max(_NEARLY_ALL * self.letters, _FEWEST_LETTERS):
            return "shorter"
        share = self.computed / self.letters
        many = share >= _SYSTEMATIC_SHARE and self.computed > _SYSTEMATIC_LETTERS
        if not (many or (share >= _NEARLY_ALL and self.computed >= _FEWEST_LETTERS)):
            return None
        best = max(self.fits, key=self.fits.__getitem__, default="")
        if best and self.letters - self.fits[best] < self.computed / 2:
            return best
        return "background" if self.coverage >= _CLOSE * self.computed else "other"
