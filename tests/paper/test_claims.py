"""Each rule on planted results: once as the paper tells it, and once against it."""

import numpy as np
import pandas as pd
import pytest

from woe_lib.flows.paper.claims import Claim, ClaimCheck, grade, span
from woe_lib.flows.paper.design import Sizes
from woe_lib.flows.paper.experiments import EXPERIMENTS, runs, stability
from woe_lib.flows.paper.measures import finite_mean, fits, median

INF = np.inf
KERNEL, PERMUTATION = "Kernel SHAP", "Permutation SHAP"
YES, NO = "reproduced", "not reproduced"


def rows(plus=0, minus=0, around=3.0, **labels):
    """Fifty rows: `plus` at +inf, then `minus` at -inf, and the rest within 1 of `around`."""
    woe = [*[INF] * plus, *[-INF] * minus, *around + np.linspace(-1, 1, 50 - plus - minus)]
    return pd.DataFrame({"split": 0, "row_id": range(50), "woe": woe} | labels)


def graded(experiment, *parts):
    evidence = pd.concat(parts, ignore_index=True)
    return [grade(claim, evidence) for claim in EXPERIMENTS[experiment].claims]


def results(experiment, *parts):
    return [each.result for each in graded(experiment, *parts)]


@pytest.mark.parametrize(
    ("held", "result"), [(10, YES), (8, YES), (7, "partly"), (3, "partly"), (2, NO), (0, NO)]
)
def test_a_claim_is_graded_by_the_share_of_checks_that_hold(held, result):
    claim = Claim(
        "", "", "", lambda split: [ClaimCheck(split.x.item() < held, (split.x.item(), 7))]
    )
    found = grade(claim, pd.DataFrame({"split": range(10), "x": range(10)}))
    assert (found.result, found.tally, found.ours) == (result, f"{held} of 10", "0 to 9 / 7")


def test_a_range_leaves_out_what_is_undefined():
    assert span([np.nan, 0.26, -0.001], 2) == "0.00 to 0.26"
    assert span([np.nan]) == "undefined"


def test_no_measure_averages_an_infinity():
    woe = pd.Series([-INF, 1, 3, INF, INF, INF, INF])
    assert (finite_mean(woe), median(woe)) == (2, INF)


def test_a_count_fits_by_fishers_test():
    # Against 0 of 50, p is 2 C(50, k) / C(100, k): 0.056 at k = 5, and 0.027 at k = 6.
    assert fits(5, 50, 0)
    assert not fits(6, 50, 0)
    # The page gives this example.
    assert [count for count in range(51) if fits(count, 50, 23)] == list(range(13, 34))


def test_titanic():
    apart = {"pca_1": np.arange(50.0), "pca_2": 0.0}
    lime, shap = rows(27, explainer="LIME", **apart), rows(23, 27, explainer="SHAP", **apart)
    assert results("titanic", lime, shap) == [YES] * 5

    # Each of the first ten rows has a twin of another kind.
    mixed = {"pca_1": [*range(10), *range(10), *range(100, 130)], "pca_2": 0.0}
    lime, shap = rows(10, 1, explainer="LIME", **mixed), rows(10, 39, explainer="SHAP", **mixed)
    assert results("titanic", lime, shap) == [NO] * 5


def leads(by_noise, narrowest):
    cases = [("LIME", n, 1, by_noise(n)) for n in Sizes().noises]
    cases += [("SHAP", n, np.nan, by_noise(n)) for n in Sizes().noises]
    cases += [("LIME x0.25", 0.65, 0.25, narrowest)]
    lines = [
        (0, explainer, noise, width, hypothesis, agreement)
        for explainer, noise, width, lead in cases
        for hypothesis, agreement in (("truth", 0.5 + lead), ("model", 0.5))
    ]
    columns = ["split", "explainer", "level", "width", "hypothesis", "agreement"]
    return pd.DataFrame(lines, columns=columns)


def test_ground_truth():
    as_told = leads(lambda noise: -0.3 if noise <= 0.5 else 0.2 if noise < 0.7 else 0, 0.05)
    found = graded("ground-truth", as_told)
    assert [each.result for each in found] == [YES] * 6
    assert [each.ours for each in found[:4]] == ["-0.30", "0.20", "0.00", "0.20 / 0.05"]

    reversed_ = leads(lambda noise: 0.3 if noise <= 0.5 else -0.2, 0)
    assert results("ground-truth", reversed_) == [NO] * 6


@pytest.mark.parametrize(("usual", "narrowest"), [(0, 0), (0.2, 0.15), (0.2, -0.2)])
def test_a_gap_must_be_there_and_then_close(usual, narrowest):
    assert results("ground-truth", leads(lambda _: usual, narrowest))[3] == NO


def table(explainer, cells, centres=(3, 3, 1, 3)):
    names = ("Diabetes", "Heart", "Mobile", "Churn")
    return [
        rows(*cell, around, explainer=explainer, subject=name)
        for name, cell, around in zip(names, cells, centres, strict=True)
    ]


LIME_CELLS = [(5, 0), (11, 0), (0, 5), (5, 0)]
SHAP_CELLS = [(50, 0), (25, 0), (41, 0), (50, 0)]


def test_stability():
    lime, kernel = table("LIME", LIME_CELLS), table(KERNEL, SHAP_CELLS)
    assert results("stability", *lime, *kernel, *table(PERMUTATION, SHAP_CELLS)) == [YES] * 7

    lime = table("LIME", [(22, 0)] * 4, centres=(-3, -3, 9, -3))
    lime[1] = rows(22, 20, -3, explainer="LIME", subject="Heart")
    shap = [part for name in (KERNEL, PERMUTATION) for part in table(name, [(2, 20)] * 4)]
    assert results("stability", *lime, *shap) == [NO] * 7


def test_the_shap_that_fits_the_table_misses_it_by_fewer_rows():
    off = [(plus - 10, 2) for plus, _ in SHAP_CELLS]
    evidence = pd.concat([*table(KERNEL, off), *table(PERMUTATION, SHAP_CELLS)])
    assert stability.distances_from_table(evidence) == {KERNEL: 12, PERMUTATION: 0}


def test_claims_that_need_a_missing_data_set_are_skipped():
    diabetes = [table(name, SHAP_CELLS)[0] for name in ("LIME", KERNEL, PERMUTATION)]
    assert results("stability", *diabetes)[-2:] == ["skipped", "skipped"]


@pytest.mark.parametrize(("steps", "result"), [((0, 1, 2, 3), YES), ((3, 2, 1, 0), NO)])
def test_variance(steps, result):
    sweep = [
        rows(step, 9 - step, step, subject="Forest", samples=samples)
        for samples, step in zip((100, 300, 1000, 5000), steps, strict=True)
    ]
    synthetic = [rows(around=s, subject="synthetic", level=at) for at, s in enumerate(steps)]
    assert results("variance", *sweep, *synthetic) == [result] * 4


@pytest.mark.parametrize(("centres", "result"), [((3, 3.1, 3.2), YES), ((1, 4, 9), NO)])
def test_runs(centres, result):
    parts = [rows(around=around, level=n) for n, around in zip((5, 50, 100), centres, strict=True)]
    assert results("runs", *parts) == [result] * 2


def test_variation_is_over_a_rows_finite_values_within_one_split():
    evidence = pd.DataFrame(
        {"split": [0, 0, 0, 1, 1], "row_id": "a", "woe": [-1, -3, INF, 5, INF]},
    )
    assert runs.variation(evidence).to_dict() == {(0, "a"): 0.5}


def test_an_undefined_check_does_not_hold():
    assert results("runs", rows(50, level=5), rows(50, level=100)) == [NO, NO]
