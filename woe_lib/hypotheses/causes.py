"""Why a row is not supported."""

import numpy as np

from woe_lib.arrays import Bools, Ints
from woe_lib.hypotheses.trial import Outcome, Trial
from woe_lib.stats.forecast import FACTORS
from woe_lib.stats.matching import matches
from woe_lib.stats.verdicts import CONTRADICTED, SUPPORTED, UNDECIDED, runs_needed

CAUSES = ("different_answer", "too_few_runs", "background", "sampling_noise", "near_tie")
DIFFERENT_ANSWER, TOO_FEW_RUNS, BACKGROUND, SAMPLING_NOISE, NEAR_TIE = range(len(CAUSES))
NO_CAUSE = -1


def diagnose(
    trial: Trial, outcome: Outcome, fixed_background: Outcome | None, samples: int | None
) -> tuple[Ints, Ints]:
    """Each row's first cause, as a position in `CAUSES`, and the samples that would mend it.

    The second is 0 unless the cause is sampling noise.
    """
    hypothesis = trial.hypothesis
    rows, runs = outcome.matched.shape
    causes = np.full(rows, NO_CAUSE)
    budgets = np.zeros(rows, dtype=np.int64)
    pending = np.isin(outcome.verdicts, (UNDECIDED, CONTRADICTED))

    def settle(where: Bools, cause: int) -> None:
        causes[pending & where] = cause
        pending[where] = False

    own_set_matches = matches(outcome.own_set[:, None], outcome.reference, hypothesis.options.match)
    settle(~own_set_matches[:, 0], DIFFERENT_ANSWER)
    if runs < runs_needed(hypothesis.min_agreement, hypothesis.confidence):
        settle(~trial.deterministic, TOO_FEW_RUNS)
    if fixed_background is not None:
        settle(fixed_background.verdicts == SUPPORTED, BACKGROUND)
    if samples is not None:
        for factor in FACTORS:
            if factor > 1 and pending.any():
                left = np.flatnonzero(pending)
                forecast = trial.only(left).at_budget(factor).judge()
                budgets[left[forecast.verdicts == SUPPORTED]] = samples * factor
                settle(budgets > 0, SAMPLING_NOISE)
        causes[pending] = NEAR_TIE
    return causes, budgets
