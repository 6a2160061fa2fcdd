"""Computes the weight of evidence and its priors."""

from typing import Literal, NamedTuple

import numpy as np
from scipy.special import gammaln, logit

from woe_lib.stats.matching import needed
from woe_lib.stats.types import Floats, Ints, Match

LN2 = np.log(2.0)


class Prior(NamedTuple):
    """Holds each row's prior, with the logarithms of it and of its complement.

    Only the logarithms are computed with: as a float, 1 - 2^-54 is 1 and 2^-1075 is 0.
    """

    probability: Floats
    log: Floats
    log_complement: Floats

    @property
    def log_odds_against(self) -> Floats:
        """Returns ln((1 - prior) / prior), or NaN where the prior is 0 or 1."""
        return _finite_difference(self.log_complement, self.log)


def prior_of(
    kind: Literal["paper", "chance"] | float,
    match: Match,
    k: Ints,
    sizes: Ints,
    width: int,
    *,
    at_least: int = 1,
    ordered: bool = False,
) -> Prior:
    """Returns the prior of a match, for reference sizes `k` (row,) and set `sizes` (row, run)."""
    with np.errstate(divide="ignore"):
        if not isinstance(kind, str):
            given = np.full(len(k), float(kind))
            return Prior(given, np.log(given), np.log1p(-given))
        if at_least > 1:
            return _several(k, None if kind == "paper" else sizes, width, at_least)
        prior = _paper(match, k, width) if kind == "paper" else _chance(match, k, sizes, width)
        return _in_one_order(prior, k) if ordered else prior


def prior_from_chances(chances: Floats) -> Prior:
    """Returns the prior of a match from each run's own chance of one, given as (row, run)."""
    with np.errstate(divide="ignore"):
        return _mean_over_runs(np.log(chances), np.log1p(-chances))


def weight_of_evidence(agreement: Floats, prior: Prior) -> Floats:
    """Returns ln(m / (N - m)) + ln((1 - prior) / prior), where `agreement` is m matches / N runs.

    It is infinite at agreement 0 and 1.
    """
    woe: Floats = logit(agreement) + prior.log_odds_against
    return woe


def weight_against(share: Floats, prior: Prior, rival: Prior) -> Floats:
    """Returns ln(m / m') + ln(prior' / prior), from `share` = m / (m + m'). ' is the rival."""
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
    k = k[:, None]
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
    return _mean_over_runs(hit, miss)


def _several(k: Ints, sizes: Ints | None, width: int, at_least: int) -> Prior:
    """Returns the prior of `at_least` in common: hypergeometric, or binomial without `sizes`."""
    pairs = k[:, None] * (width + 1) + (0 if sizes is None else sizes)
    distinct, where = np.unique(pairs, return_inverse=True)
    own, size = np.divmod(distinct[:, None], width + 1)
    common = np.arange(k.max(initial=0) + 1)
    ways = _log_choose(own, common)
    if sizes is not None:
        ways += _log_choose(width - own, size - common)
    enough = common >= needed(own, at_least)
    hit, miss = (
        np.logaddexp.reduce(np.where(side, ways, -np.inf), axis=1) for side in (enough, ~enough)
    )
    whole, where = np.logaddexp(hit, miss), where.reshape(pairs.shape)
    return _mean_over_runs((hit - whole)[where], (miss - whole)[where])


def _in_one_order(prior: Prior, k: Ints) -> Prior:
    log = prior.log - gammaln(k + 1)
    return Prior(np.exp(log), log, np.where(k > 1, np.log1p(-np.exp(log)), prior.log_complement))


def _mean_over_runs(hit: Floats, miss: Floats) -> Prior:
    """Returns the mean prior, from each run's log chance of a match and of none, as (row, run)."""
    log, log_complement = np.logaddexp.reduce([hit, miss], axis=2) - np.log(hit.shape[1])
    return Prior(np.exp(hit).mean(axis=1), log, log_complement)


def _log_choose(n: Ints, k: Ints) -> Floats:
    inside = np.clip(k, 0, n)
    logs = gammaln(n + 1) - gammaln(inside + 1) - gammaln(n - inside + 1)
    return np.where(k == inside, logs, -np.inf)


def _finite_difference(first: Floats, second: Floats) -> Floats:
    defined = np.isfinite(first) & np.isfinite(second)
    difference: Floats = np.subtract(first, second, out=np.full(len(first), np.nan), where=defined)
    return difference
