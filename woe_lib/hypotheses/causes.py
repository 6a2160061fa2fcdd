"""Diagnoses why a row is not supported."""

import numpy as np

from woe_lib.arrays import Bools, Ints
from woe_lib.hypotheses.judging import RowsToJudge, RowVerdicts, matching
from woe_lib.run_array import RunArray
from woe_lib.stats.forecast import FACTORS
from woe_lib.stats.verdicts import CONTRADICTED, SUPPORTED, UNDECIDED

CAUSES = (
    "different_answer",
    "too_few_runs",
    "background",
    "sampling_noise",
    "near_tie",
    "input",
    "model",
)
DIFFERENT_ANSWER, TOO_FEW_RUNS, BACKGROUND, SAMPLING_NOISE, NEAR_TIE, INPUT, MODEL = range(7)
NO_CAUSE = -1


def diagnose(
    observed: RunArray,
    judged: RowsToJudge,
    outcome: RowVerdicts,
    fixed_background: RowVerdicts | None,
) -> tuple[Ints, Ints]:
    """Returns each row's first cause, as a position in `CAUSES`, and the samples that it needs.

    The samples are 0 unless the cause is sampling noise and nothing but the seed varies.
    """
    hypothesis = judged.hypothesis
    causes = np.full(len(observed), NO_CAUSE)
    budgets = np.zeros(len(observed), dtype=np.int64)
    pending = np.isin(outcome.verdicts, (UNDECIDED, CONTRADICTED))

    def settle(where: Bools, cause: int) -> None:
        causes[pending & where] = cause
        pending[where] = False

    # What the explainer does on its own is read from the runs in which nothing else varies.
    alone, own = judged, outcome
    if observed.unvaried is not None:
        given = None if hypothesis.kind == "mean" else judged.reference
        alone = RowsToJudge.of(observed.unvaried, hypothesis, given)
        own = alone.judge()

    # A mean set from other runs differs from these runs' own only by their noise.
    reference = own.own_set if hypothesis.kind == "mean" else own.reference
    settle(
        ~matching(own.mean[:, None], own.own_set[:, None], reference, hypothesis)[:, 0],
        DIFFERENT_ANSWER,
    )
    variation = MODEL if "model" in observed.varies else INPUT
    if observed.unvaried is not None:
        settle(_holds(own) & (outcome.verdicts == CONTRADICTED), variation)
    if judged.too_few_runs:
        settle(~judged.deterministic, TOO_FEW_RUNS)
    if observed.unvaried is not None:
        settle(_holds(own), variation)
    if fixed_background is not None:
        settle(fixed_background.verdicts == SUPPORTED, BACKGROUND)
    if observed.samples is not None:
        for factor in FACTORS:
            if factor > 1 and pending.any():
                left = np.flatnonzero(pending)
                budgets[left[_holds(alone.only(left).at_budget(factor).judge())]] = factor
                settle(budgets > 0, SAMPLING_NOISE)
        causes[pending] = NEAR_TIE
    return causes, budgets * (0 if observed.varies else observed.samples or 0)


def _holds(outcome: RowVerdicts) -> Bools:
    """Returns the rows that are supported, or undecided though every one of their runs matched."""
    unanimous = (outcome.verdicts == UNDECIDED) & outcome.matched.all(axis=1)
    holds: Bools = (outcome.verdicts == SUPPORTED) | unanimous
    return holds
