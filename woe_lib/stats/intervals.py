"""Computes confidence intervals on agreement, for one row and for the mean of many."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaincinv, ndtri, stdtrit

from woe_lib.stats.types import Bools, Floats, Ints, Sets

RESAMPLES = 1_000
BATCHES = 500
_CONTENDER_RESAMPLES = 20


def clopper_pearson(
    successes: ArrayLike, trials: ArrayLike, confidence: float | Floats
) -> tuple[Floats, Floats]:
    """Returns the exact two-sided interval on a binomial proportion."""
    hits = np.asarray(successes, dtype=np.float64)
    misses = np.asarray(trials, dtype=np.float64) - hits
    tail = (1 - confidence) / 2
    low = np.where(hits > 0, betaincinv(hits, misses + 1, tail), 0.0)
    high = np.where(misses > 0, betaincinv(hits + 1, misses, 1 - tail), 1.0)
    return low, high


def row_interval(
    successes: ArrayLike,
    trials: ArrayLike,
    deterministic: Bools,
    confidence: float,
    contenders: Ints | int = 1,
) -> tuple[Floats, Floats]:
    """Returns each row's interval, which is the point itself for a deterministic explanation.

    Where the same runs chose the reference from several `contenders`, the luckiest was chosen. The
    lower end then holds for all of them at once.
    """
    low = clopper_pearson(successes, trials, 1 - (1 - confidence) / contenders)[0]
    high = clopper_pearson(successes, trials, confidence)[1]
    point = np.divide(successes, np.maximum(trials, 1))
    return np.where(deterministic, point, low), np.where(deterministic, point, high)


def count_contenders(shares: Floats, choose: Callable[[Floats], Sets]) -> Ints:
    """Returns how many different mean sets each row gets when its runs are resampled.

    `shares` is (row, run, feature), and `choose` takes the set from mean shares (..., feature).
    """
    rng, (_, runs, width) = np.random.default_rng(0), shares.shape
    weights = rng.multinomial(runs, np.full(runs, 1 / runs), _CONTENDER_RESAMPLES) / runs
    keys = np.sort(choose(weights @ shares) @ rng.integers(2**40, size=width), axis=1)
    return np.asarray(1 + (np.diff(keys, axis=1) != 0).sum(axis=1))


def audit_interval(
    matched: Bools, deterministic: Bools, confidence: float = 0.95
) -> tuple[float, float]:
    """Returns an interval on the mean of `matched` (row, run), over new rows and new seeds.

    Rows share each run's seed, so both rows and whole runs are resampled. The variance found
    says how many independent trials the audit is worth, and the interval is Clopper-Pearson's
    for that many. Unlike percentiles of the resamples, that stays skewed near 0 and 1.
    """
    rows, runs = matched.shape
    mean = float(matched.mean())
    tail = (1 - confidence) / 2
    sampled = 1 - float(deterministic.mean())

    variance = _resampled_variance(matched, np.random.default_rng(0))
    trials = min(mean * (1 - mean) / variance, matched.size) if variance > 0 else matched.size
    # The variance is itself an estimate, from few draws when rows or runs are few.
    freedom = max((min(rows, runs) if sampled else rows) - 1, 1)
    trials *= (ndtri(tail) / stdtrit(freedom, tail)) ** 2
    low, high = clopper_pearson(mean * trials, trials, confidence)

    # Resampling cannot show a kind of row or seed that was never drawn. These are the largest
    # shares of each that the audit could plausibly have missed.
    unseen_rows = 1 - tail ** (1 / rows)
    unseen_runs = sampled * (1 - tail ** (1 / runs))
    return (
        min(float(low), mean * (1 - unseen_rows), 1 - unseen_runs),
        max(float(high), mean + (1 - mean) * unseen_rows, unseen_runs),
    )


def mean_with_interval(
    matched: Bools, counts: Ints, deterministic: Bools, confidence: float, first: int | None = None
) -> tuple[float, float, float]:
    """Returns the rows' mean agreement and its interval. `matched` is false past their `counts`.

    Where rows could stop after their `first` runs, that mean is slightly biased, and more rows do
    not shrink the bias. So the interval comes from those runs, and is widened to hold the mean.
    """
    mean = float((matched.sum(axis=1) * (matched.shape[1] / counts)).sum() / matched.size)
    low, high = audit_interval(matched[:, :first], deterministic, confidence)
    return mean, min(low, mean), max(high, mean)


def _resampled_variance(matched: Bools, rng: np.random.Generator) -> float:
    rows, runs = matched.shape
    # Random batches of rows are as independent as rows are, and cap the cost of resampling.
    batches = np.array_split(rng.permutation(rows), min(rows, BATCHES))
    hits = np.array([matched[batch].sum(axis=0) for batch in batches], dtype=np.float64)
    sizes = np.array([len(batch) for batch in batches])

    batch_draws = rng.multinomial(len(sizes), np.full(len(sizes), 1 / len(sizes)), RESAMPLES)
    run_draws = rng.multinomial(runs, np.full(runs, 1 / runs), RESAMPLES)
    means = ((batch_draws @ hits) * run_draws).sum(axis=1) / (batch_draws @ sizes * runs)
    return float(means.var(ddof=1))
