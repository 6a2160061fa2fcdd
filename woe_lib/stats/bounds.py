"""Computes the variance bound on how often a run repeats the mean set R.

With mu and s2 the mean and population variance of each share:

    e_order     = sum over i in R, j outside R, of (s2_i + s2_j) / (mu_i - mu_j)^2
    delta       = min(sum(mu_R) - tau, tau - (sum(mu_R) - min(mu_R)))
    e_size      = 2 sum(s2_R) / delta^2, or 0 under `top_k`
    paper_bound = max(0, 1 - e_order - e_size), or 0 where a denominator is 0
"""

import math
from numbers import Integral, Real

import numpy as np
from scipy.special import bdtrc

from woe_lib.errors import InputError
from woe_lib.stats.selection import ROUNDING, count
from woe_lib.stats.types import Bools, Floats


def paper_bound(shares: Floats, reference: Bools, tau: float | None) -> Floats:
    """Returns a plug-in estimate of the least chance that a run selects exactly the mean set.

    `shares` is (row, run, feature), `reference` is the mean set (row, feature), and `tau` is None
    under `top_k`. The result is (row,), and NaN where the set is empty. It is not a guarantee.
    """
    means, variances = shares.mean(axis=1), shares.var(axis=1)
    sizes = count(reference)
    inside = np.where(reference, means, np.inf)

    error = np.zeros(len(means))
    if tau is not None:
        total = (means * reference).sum(axis=1)
        margin = np.minimum(total - tau, tau - (total - inside.min(axis=1)))
        error = _chebyshev(2 * (variances * reference).sum(axis=1), margin)

    # One member of the set at a time keeps memory linear. The weakest go first, since they
    # settle most wide rows at 0.
    for place, members in enumerate(inside.argsort(axis=1).T):
        rows = np.flatnonzero((place < sizes) & (error < 1))
        if not len(rows):
            break
        member = (rows, members[rows], None)
        swaps = _chebyshev(variances[member] + variances[rows], means[member] - means[rows])
        error[rows] += swaps.sum(axis=1, where=~reference[rows])
    return np.where(sizes > 0, np.maximum(1 - error, 0.0), np.nan)


def agreement_tail(probability: float, runs: int, agreement: float) -> float:
    """Returns the chance that at least the share `agreement` of `runs` runs match.

    Each run matches with `probability`, such as a row's `paper_bound`. This is
    P(Binomial(runs, probability) >= ceil(agreement * runs)).
    """
    for name, share in (("probability", probability), ("agreement", agreement)):
        if not _is_a(share, Real) or not 0 <= share <= 1:
            raise InputError(f"{name} is {share!r}. It must be a number from 0 to 1.")
    if not _is_a(runs, Integral) or runs < 1:
        raise InputError(f"runs is {runs!r}. It must be a whole number, 1 or more.")
    # In floats 0.56 * 50 is just over 28, which must not become 29.
    needed = math.ceil(agreement * runs * (1 - ROUNDING))
    return float(bdtrc(needed - 1, runs, probability)) if needed else 1.0


def _chebyshev(variance: Floats, gap: Floats) -> Floats:
    """Returns variance / gap^2, and infinite where there is no gap."""
    ratio: Floats = np.divide(
        variance, gap**2, out=np.full(gap.shape, np.inf), where=gap > ROUNDING
    )
    return ratio


def _is_a(value: object, kind: type) -> bool:
    return isinstance(value, kind) and not isinstance(value, bool)
