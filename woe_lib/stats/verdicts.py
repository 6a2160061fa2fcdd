"""Turns counts of matches into verdicts."""

import math
from bisect import bisect_left
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from woe_lib.stats.intervals import clopper_pearson, row_interval
from woe_lib.stats.selection import ROUNDING, Selection, count
from woe_lib.stats.types import Bools, Floats, Ints, Match

Status = Literal["pass", "warn", "fail", "skipped"]

VERDICTS = ("not_applicable", "degenerate", "supported", "contradicted", "undecided")
NOT_APPLICABLE, DEGENERATE, SUPPORTED, CONTRADICTED, UNDECIDED = range(len(VERDICTS))
# A row right at `min_agreement` is mostly left undecided, and now and then contradicted. So this
# many contradicted rows for each undecided one are put down to chance before a sample fails.
_WRONGLY_CONTRADICTED = 0.1


def is_degenerate(selection: Selection, reference: Bools, match: Match) -> Bools:
    """Marks the rows whose matches say nothing, as the sets are empty or chosen by column order."""
    half = selection.tied.shape[1] / 2
    # Level reasons carry the same weight, so under `covers` it matters not which were chosen.
    degenerate: Bools = (count(selection.tied) > half) & (match != "covers")
    # To give no reason at all is one way to give no prohibited reason, and to cover none.
    if match not in ("excludes", "covers"):
        degenerate |= ~reference.any(axis=1) | (count(count(selection.selected) == 0) > half)
    return degenerate


def row_verdicts(
    matches: Ints,
    runs: int,
    *,
    deterministic: Bools,
    degenerate: Bools,
    applicable: Bools,
    min_agreement: float,
    confidence: float,
    fewest_runs: int = 1,
    contenders: Ints | int = 1,
) -> Ints:
    """Returns each row's verdict, as a position in `VERDICTS`.

    Under `fewest_runs`, only a deterministic row can be supported.
    """
    low: Floats
    high: Floats
    if min_agreement == 1:
        # No interval ever reaches 1, so the count itself decides.
        low = high = matches / runs
    else:
        low, high = row_interval(matches, runs, deterministic, confidence, contenders)
    supported = (low >= min_agreement) & (deterministic | (runs >= fewest_runs))
    return np.select(
        [~applicable, degenerate, supported, high < min_agreement],
        [NOT_APPLICABLE, DEGENERATE, SUPPORTED, CONTRADICTED],
        UNDECIDED,
    )


def runs_needed(min_agreement: float, confidence: float) -> int:
    """Returns the fewest runs with which a row that always matches is supported."""
    if min_agreement == 1:
        return 1
    # N of N has the lower end tail^(1/N). The interval itself settles any rounding.
    runs = max(int(np.log((1 - confidence) / 2) / np.log(min_agreement)), 1)
    return runs if clopper_pearson(runs, runs, confidence)[0] >= min_agreement else runs + 1


@dataclass(frozen=True)
class Tally:
    """Counts some rows by their verdicts. `failed` are contradicted or degenerate."""

    supported: int
    failed: int
    undecided: int = 0
    untested: int = 0

    @classmethod
    def of(cls, verdicts: Ints) -> Self:
        """Counts verdicts that are given as positions in `VERDICTS`."""
        n = np.bincount(verdicts, minlength=len(VERDICTS)).tolist()
        return cls(n[SUPPORTED], n[CONTRADICTED] + n[DEGENERATE], n[UNDECIDED], n[NOT_APPLICABLE])

    @property
    def rows(self) -> int:
        """The number of rows that were tested."""
        return self.supported + self.failed + self.undecided

    @property
    def at_best(self) -> Self:
        """The counts if every undecided row came out supported."""
        return replace(self, supported=self.supported + self.undecided, undecided=0)

    def status(self, tolerance: float, confidence: float | None) -> Status:
        """Returns the result over these rows. It is the one rule for every sample size.

        A sample passes on the upper bound of the share that falls short, and fails on the lower
        bound of the share that failed. No bound reaches 0, so a tolerance of 0 needs every row.
        `confidence` is None where these are all the rows, and the plain shares then decide.
        """
        if not (rows := self.rows):
            return "skipped"
        least_failed, most_short = self.failed / rows, (rows - self.supported) / rows
        if confidence is not None:
            doubtful = _WRONGLY_CONTRADICTED * self.undecided if tolerance else 0
            counts = [max(self.failed - doubtful, 0), rows - self.supported]
            low, high = clopper_pearson(counts, rows, confidence)
            least_failed, most_short = low[0], high[1]
        if least_failed > tolerance:
            return "fail"
        return "pass" if most_short <= tolerance and not self.too_few_tested(tolerance) else "warn"

    def too_few_tested(self, tolerance: float) -> bool:
        """Returns whether more rows than `tolerance` allows were not tested at all."""
        return self.untested > tolerance * (self.rows + self.untested) + ROUNDING

    def is_final(self, tolerance: float, confidence: float | None) -> bool:
        """Returns whether the status would stay, however the undecided rows came out."""
        worst = replace(self, failed=self.failed + self.undecided, undecided=0)
        return (
            len({each.status(tolerance, confidence) for each in (self.at_best, self, worst)}) == 1
        )


def rows_needed(share: float, tolerance: float, confidence: float) -> int | None:
    """Returns the fewest rows at which the upper bound on this `share` is within `tolerance`.

    `share` is the share of rows that fall short. The result is None where no sample would do.
    """

    def backed(rows: int, short: float) -> bool:
        return bool(clopper_pearson(short, rows, confidence)[1] <= tolerance)

    sizes = range(1, 10**9)
    if not backed(sizes[-1], share * sizes[-1]):
        return None
    rows = sizes[bisect_left(sizes, True, key=lambda size: backed(size, share * size))]
    while not backed(rows, math.ceil(share * rows - ROUNDING)):
        rows += 1
    return rows
