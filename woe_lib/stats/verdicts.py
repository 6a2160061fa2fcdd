"""From counts of matches to verdicts."""

from typing import Literal

import numpy as np

from woe_lib.stats.intervals import clopper_pearson, row_interval
from woe_lib.stats.selection import Selection, count
from woe_lib.stats.types import Bools, Floats, Ints, Match

Status = Literal["pass", "warn", "fail", "skipped"]

VERDICTS = ("not_applicable", "degenerate", "supported", "contradicted", "undecided")
NOT_APPLICABLE, DEGENERATE, SUPPORTED, CONTRADICTED, UNDECIDED = range(len(VERDICTS))


def is_degenerate(selection: Selection, reference: Bools, match: Match) -> Bools:
    """The rows whose matches say nothing, since the sets are trivial or chosen by column order."""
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
) -> Ints:
    """Each row's verdict, as a position in `VERDICTS`."""
    low: Floats
    high: Floats
    if min_agreement == 1:
        # No interval ever reaches 1, so the count itself decides.
        low = high = matches / runs
    else:
        low, high = row_interval(matches, runs, deterministic, confidence)
    return np.select(
        [~applicable, degenerate, low >= min_agreement, high < min_agreement],
        [NOT_APPLICABLE, DEGENERATE, SUPPORTED, CONTRADICTED],
        UNDECIDED,
    )


def runs_needed(min_agreement: float, confidence: float) -> int:
    """The fewest runs with which a row that always matches is supported."""
    if min_agreement == 1:
        return 1
    # N of N has the lower end tail^(1/N). The interval itself settles any rounding.
    runs = max(int(np.log((1 - confidence) / 2) / np.log(min_agreement)), 1)
    return runs if clopper_pearson(runs, runs, confidence)[0] >= min_agreement else runs + 1


def overall_status(*, rows: int, supported: int, failed: int, tolerance: float) -> Status:
    """The result over the `rows` that apply. `failed` counts contradicted and degenerate ones."""
    if rows == 0:
        return "skipped"
    if failed / rows > tolerance:
        return "fail"
    return "pass" if (rows - supported) / rows <= tolerance else "warn"
