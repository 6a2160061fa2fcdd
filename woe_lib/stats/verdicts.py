"""Turns counts of matches into verdicts."""

import math
from bisect import bisect_left
from typing import Literal

import numpy as np

from woe_lib.stats.intervals import clopper_pearson, row_interval
from woe_lib.stats.selection import ROUNDING, Selection, count
from woe_lib.stats.types import Bools, Floats, Ints, Match

Status = Literal["pass", "warn", "fail", "skipped"]

VERDICTS = ("not_applicable", "degenerate", "supported", "contradicted", "undecided")
NOT_APPLICABLE, DEGENERATE, SUPPORTED, CONTRADICTED, UNDECIDED = range(len(VERDICTS))


def is_degenerate(selection: Selection, reference: Bools, match: Match) -> Bools:
    """Returns the rows whose matches say nothing: their sets are trivial or set by column order."""
    half = selection.tied.shape[1] / 2
    trivial = ~reference.any(axis=1) | reference.all(axis=1)
    degenerate: Bools = trivial | (count(selection.tied) > half)
    # To give no reason at all is one way to give no prohibited reason.
    if match != "excludes":
        degenerate |= count(count(selection.selected) == 0) > half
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
        low, high = row_interval(matches, runs, deterministic, confidence)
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


def overall_status(
    *, rows: int, supported: int, failed: int, tolerance: float, confidence: float | None = None
) -> Status:
    """Returns the status over the `rows` that apply. `failed` counts contradicted and degenerate.

    With `confidence`, the bounds on the two shares decide, and not the shares themselves. No bound
    reaches a tolerance of 0, so there the shares still do.
    """
    if rows == 0:
        return "skipped"
    least_failed, most_short = failed / rows, (rows - supported) / rows
    if confidence is not None and tolerance > 0:
        low, high = clopper_pearson([failed, rows - supported], rows, confidence)
        least_failed, most_short = low[0], high[1]
    if least_failed > tolerance:
        return "fail"
    return "pass" if most_short <= tolerance else "warn"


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
