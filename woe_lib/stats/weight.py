"""The weight of evidence and its priors."""

from typing import Literal, NamedTuple

import numpy as np
from scipy.special import gammaln, logit

from woe_lib.stats.types import Floats, Ints, Match

LN2 = np.log(2.0)


class Prior(NamedTuple):
    """Each row's prior, with the logarithms of it and of its complement.

    Only the logarithms are computed with: as a float, 1 - 2^-54 is 1 and 2^-1075 is 0.
    """

    probability: Floats
    log: Floats
    log_complement: Floats

    @property
    def log_odds_against(self) -> Floats:
        """ln((1 - prior) / prior), or NaN where the prior is 0 or 1."""
        return _finite_difference(self.log_complement, self.log)


def prior_of(
    kind: Literal["paper", "chance"] | float, match: Match, k: Ints, sizes: Ints, width: int
) -> Prior:
    """The prior of a match, for references of size `k` (row,) and sets of `sizes` (row, run)."""
    with np.errstate(divide="ignore"):
        if kind == "paper":
            return _paper(match, k, width)
        if kind == "chance":
            return _chance(match, k[:, None], sizes, width)
        given = np.full(len(k), float(kind))
        return Prior(given, np.log(given), np.log1p(-given))


def weight_of_evidence(agreement: Floats, prior: Prior) -> Floats:
    """ln(m / (N - m)) + ln((1 - prior) / prior). Infinite at agreement 0 and 1."""
    woe: Floats = logit(agreement) + prior.log_odds_against
    return woe


def weight_against(share: Floats, prior: Prior, rival: Prior) -> Floats:
    """ln(m / m') + ln(prior' / prior), from `share` = m / (m + m')."""
    woe: Floats = logit(share) + _finite_difference(rival.log, prior.log)
    return woe


def _paper(match: Match, k: Ints, width: int) -> Prior:
    holds_all = np.exp2(-k)
    if match == "any":
        return Prior(1 - holds_all, np.log1p(-holds_all), -k * LN2)
    if match == "within":
        inside = np.exp2(k - width)
        return Prior(
            inside * (1 - holds_all),
            (k - width) * LN2 + np.log1p(-holds_all),
            np.logaddexp(np.log1p(-inside), -width * LN2),
        )
    return Prior(holds_all, -k * LN2, np.log1p(-holds_all))


def _chance(match: Match, k: Ints, sizes: Ints, width: int) -> Prior:
    """Count the sets of each run's size that match, out of all sets of that size."""
    if match == "exact":
        ways = np.where(sizes == k, 0.0, -np.inf)
    elif match == "contains":
        ways = _log_choose(width - k, sizes - k)
    elif match == "within":
        ways = np.where(sizes > 0, _log_choose(k, sizes), -np.inf)
    else:
        ways = _log_choose(width - k, sizes)
    hit = np.minimum(ways - _log_choose(np.asarray(width), sizes), 0.0)
    miss = np.log(-np.expm1(hit))
    if match == "any":
        hit, miss = miss, hit
    log, log_complement = np.logaddexp.reduce([hit, miss], axis=2) - np.log(sizes.shape[1])
    return Prior(np.exp(hit).mean(axis=1), log, log_complement)


def _log_choose(n: Ints, k: Ints) -> Floats:
    inside = np.clip(k, 0, n)
    logs = gammaln(n + 1) - gammaln(inside + 1) - gammaln(n - inside + 1)
    return np.where(k == inside, logs, -np.inf)


def _finite_difference(first: Floats, second: Floats) -> Floats:
    defined = np.isfinite(first) & np.isfinite(second)
    difference: Floats = np.subtract(first, second, out=np.full(len(first), np.nan), where=defined)
    return difference
