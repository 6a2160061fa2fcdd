import numpy as np
import pytest
from scipy.stats import binom, binomtest, norm

from woe_lib.stats.intervals import audit_interval, clopper_pearson
from woe_lib.stats.verdicts import runs_needed


def sampled(matched):
    return audit_interval(matched, np.zeros(len(matched), dtype=bool))


@pytest.mark.parametrize("runs", [1, 5, 50])
def test_row_intervals_cover_every_true_agreement(runs):
    counts, truth = np.arange(runs + 1), np.linspace(0, 1, 501)[:, None]
    low, high = clopper_pearson(counts, runs, 0.95)
    coverage = (binom.pmf(counts, runs, truth) * ((low <= truth) & (truth <= high))).sum(axis=1)
    assert coverage.min() >= 0.95


@pytest.mark.parametrize(("agreement", "confidence"), [(0.8, 0.95), (0.95, 0.99), (0.01, 0.5)])
def test_runs_needed_is_the_first_that_suffices(agreement, confidence):
    enough = (
        n for n in range(1, 200) if binomtest(n, n).proportion_ci(confidence).low >= agreement
    )
    assert runs_needed(agreement, confidence) == next(enough)


@pytest.mark.parametrize(("rows", "runs"), [(20, 50), (5000, 20)])
def test_perfect_agreement_is_worth_the_fewer_of_rows_and_runs(rows, runs):
    edge = 0.025 ** (1 / 20)
    assert sampled(np.ones((rows, runs), dtype=bool)) == pytest.approx((edge, 1))
    assert sampled(np.zeros((rows, runs), dtype=bool)) == pytest.approx((0, 1 - edge))


def test_deterministic_rows_leave_only_the_sampling_of_rows():
    matched = np.arange(4000)[:, None] < 3900
    interval = audit_interval(matched, np.ones(4000, dtype=bool))
    assert interval == pytest.approx(tuple(binomtest(3900, 4000).proportion_ci()), abs=1e-3)


def test_more_rows_do_not_hide_errors_shared_by_a_run():
    matched = np.tile(np.arange(50) < 35, (20_000, 1))
    assert sampled(matched) == pytest.approx(tuple(binomtest(35, 50).proportion_ci()), abs=0.02)
    assert sampled(matched) == sampled(matched)


@pytest.mark.parametrize("truth", [0.7, 0.99])
def test_audit_intervals_cover_with_errors_correlated_by_row_and_run(truth):
    rng, covered = np.random.default_rng(0), 0
    for _ in range(120):
        latent = rng.normal(size=(30, 1)) + rng.normal(size=20) + rng.normal(size=(30, 20))
        low, high = sampled(latent / np.sqrt(3) < norm.ppf(truth))
        covered += low <= truth <= high
    assert covered / 120 >= 0.93
