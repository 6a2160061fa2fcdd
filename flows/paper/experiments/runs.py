"""Reproduces the end of section 5.4, on how WoE depends on the number of runs, N."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from woe_lib.flows.paper.claims import Claim, ClaimCheck
from woe_lib.flows.paper.datasets import DIABETES
from woe_lib.flows.paper.design import FOREST, LIME, STABILITY, Case, Experiment, Setup
from woe_lib.flows.paper.measures import compare_finite, fits

SMALL_VARIATION = 0.3
_LARGEST_DISTANCE = 0.3


def cases(setup: Setup, split: int) -> Iterator[Case]:
    """Yields an audit of Diabetes for each number of runs."""
    for runs in setup.sizes.run_counts if setup.has(DIABETES) else ():
        spec = {
            "data": setup.section(DIABETES),
            "model": FOREST,
            "runs": runs,
            "explainers": {"LIME": LIME},
            "hypotheses": STABILITY,
        }
        yield Case("N", spec, runs)


def variation(evidence: pd.DataFrame) -> pd.Series:
    """Returns the coefficient of variation across N of each row with two or more finite WoE."""
    by_row = evidence[np.isfinite(evidence.woe)].groupby(["split", "row_id"]).woe
    return (by_row.std(ddof=0) / by_row.mean().abs())[by_row.size() > 1]


def densities_overlap(evidence: pd.DataFrame) -> Iterator[ClaimCheck]:
    """Checks that the distribution of finite WoE at every N is close to that at the largest."""
    *others, most = (woe for _, woe in evidence.groupby("level").woe)
    distance = np.max([compare_finite(woe, most)[0] for woe in others])
    yield ClaimCheck(distance <= _LARGEST_DISTANCE, (distance,))


def little_variation(evidence: pd.DataFrame) -> Iterator[ClaimCheck]:
    """Checks that most rows' WoE has a small coefficient of variation across N."""
    small = variation(evidence) <= SMALL_VARIATION
    holds = len(small) > 0 and (small.mean() >= 0.8 or fits(small.sum(), len(small), 40))
    yield ClaimCheck(holds, (small.mean(),))


EXPERIMENT = Experiment(
    "runs",
    "5.4 The number of runs",
    (DIABETES,),
    cases,
    (
        Claim(
            "The distribution of WoE hardly depends on N",
            "Figure 6",
            "The largest Kolmogorov-Smirnov distance of the finite WoE at any N from that at the "
            "largest N is at most 0.3",
            densities_overlap,
            digits=2,
        ),
        Claim(
            "Most rows' WoE varies little with N",
            "0.80",
            "The share of rows whose finite WoE has a coefficient of variation of at most 0.3 is "
            "0.8 or more, or fits 40 of 50. Rows with under two finite values are left out",
            little_variation,
            digits=2,
        ),
    ),
)
