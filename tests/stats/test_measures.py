import json
import math
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import spearmanr

from woe_lib import InputError, agreement_tail, feature_stability
from woe_lib.stats.disagreement import agreement_measures
from woe_lib.stats.selection import at_the_cut, to_shares
from woe_lib.stats.stability import dispersion, nogueira

CASES = json.loads(Path(__file__).with_name("feature_stability.json").read_text())["cases"]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
@pytest.mark.parametrize("strategy", ["variance", "entropy"])
def test_feature_stability_equals_holisticai(case, strategy):
    assert feature_stability(case["matrix"], strategy) == pytest.approx(case[strategy], abs=1e-9)


@pytest.mark.parametrize("width", [3, 12])
def test_feature_stability_of_many_rows_and_of_rows_at_the_corners(width):
    rows = np.random.default_rng(0).dirichlet(np.ones(width), 1100)
    rows[-6:] = np.eye(width)[0]
    points = np.random.RandomState(42).dirichlet(np.full(width, 0.1), 10_000)
    density = 1 / (np.sort(cdist(points, rows))[:, 4] + 1e-10)
    assert feature_stability(rows) == pytest.approx(1 - density.std() / density.max(), abs=1e-9)


def test_feature_stability_needs_five_rows_that_are_not_zero():
    assert math.isnan(feature_stability(np.eye(9, 4)))


@pytest.mark.parametrize(
    "arguments", [([1, 2],), ([[1, np.nan]],), ([["a"]],), ([[1], [1, 2]],), ([[1]], "entrpy")]
)
def test_feature_stability_refusals(arguments):
    with pytest.raises(InputError):
        feature_stability(*arguments)


def test_dispersion_runs_from_0_to_1():
    shares = np.array([[1.0, 0.5, 0], [0, 0.5, 0]])
    assert dispersion(shares) == pytest.approx([1, 0, np.nan], nan_ok=True)


def test_nogueira_equals_mean_pairwise_kuncheva_for_sets_of_one_size():
    rng = np.random.default_rng(0)
    selected = np.array([rng.permutation(8) < 3 for _ in range(6)])
    common = (selected.astype(int) @ selected.T)[np.triu_indices(6, 1)].mean()
    assert nogueira(selected.mean(axis=0)[None], 6) == pytest.approx((common - 9 / 8) / (3 - 9 / 8))


def test_nogueira_is_undefined_for_one_run_and_for_trivial_sets():
    assert np.isnan(nogueira(np.array([[1.0, 0]]), 1)).all()
    assert np.isnan(nogueira(np.array([[1.0, 1], [0, 0]]), 5)).all()


def test_disagreement_measures():
    first, second = np.array([0.4, -0.3, 0.2, 0.1, 0]), np.array([0.5, 0.2, 0, -0.3, 0])
    assert agreement_measures(first, second, 3) == pytest.approx(
        {
            "feature_agreement": 2 / 3,
            "rank_agreement": 1 / 3,
            "sign_agreement": 1 / 3,
            "rank_correlation": spearmanr(abs(first), abs(second)).statistic,
        }
    )
    assert np.isnan(list(agreement_measures(first * 0, second * 0, 3).values())).all()


@pytest.mark.parametrize(("agreement", "needed"), [(0, 0), (0.56, 28), (0.81, 41), (1, 50)])
@pytest.mark.parametrize("p", [0, 0.6, 1])
def test_the_tail_is_the_binomial_sum(p, agreement, needed):
    expected = sum(math.comb(50, m) * p**m * (1 - p) ** (50 - m) for m in range(needed, 51))
    assert agreement_tail(p, 50, agreement) == pytest.approx(expected)


@pytest.mark.parametrize(
    "arguments", [(1.2, 5, 1), (np.nan, 5, 1), (1, 0, 1), (1, 2.5, 1), (1, 5, 80)]
)
def test_tail_refusals(arguments):
    with pytest.raises(InputError):
        agreement_tail(*arguments)


def test_the_cut_always_has_two_sides():
    shares = np.tile([0.2, 0.5, 0.3], (3, 1))
    selected = np.array([[0, 1, 0], [1, 1, 1], [0, 0, 0]], dtype=bool)
    assert at_the_cut(shares, selected).astype(int).tolist() == [[0, 1, 1], [1, 0, 1], [0, 1, 1]]


def test_rounding_error_is_no_reason_even_where_nothing_else_has_its_sign():
    values = np.array([[[-0.3, 1e-16, -0.1], [-0.3, 1e-3, -0.1]]])
    assert to_shares(values, "positive", np.zeros(1)).tolist() == [[[0, 0, 0], [0, 1, 0]]]
