import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.stats import binomtest

from support import oracle
from woe_lib import weigh

WIDTH = 5
# Small whole numbers make ties, zeros and empty runs common.
RUNS = arrays(
    np.int64,
    st.tuples(st.integers(1, 3), st.integers(1, 6), st.just(WIDTH)),
    elements=st.integers(-4, 4),
    fill=st.nothing(),
)
CUTS = st.sampled_from([{"top_k": 2}, {"tau": 0.5}, {"tau": 0.8}])


def as_set(names):
    return {int(name) for name in names}


@pytest.mark.parametrize(
    ("match", "least"),
    [("exact", 1), ("contains", 1), ("within", 1), ("any", 1), ("any", 2), ("excludes", 1)],
)
@pytest.mark.parametrize("prior", ["paper", "chance"])
@settings(max_examples=40)
@given(
    values=RUNS,
    cut=CUTS,
    sign=st.sampled_from(["absolute", "positive", "negative"]),
    named=st.sampled_from(["mean", [1, 3]]),
)
def test_every_column_equals_brute_force(match, least, prior, values, cut, sign, named):
    options = {"match": match, "at_least": least if least > 1 else None, "prior": prior}
    frame = weigh(values, named, sign=sign, min_agreement=0.4, **options, **cut)

    for runs, line in zip(values.tolist(), frame.itertuples(), strict=True):
        sets, tied = zip(*(oracle.choose(run, sign, **cut) for run in runs), strict=True)
        own = oracle.choose(oracle.mean_shares(runs, sign), "absolute", **cut)[0]
        reference = own if named == "mean" else set(named)
        missed = [s for s in sets if not oracle.is_match(s, reference, match, least)]
        n, m = len(runs), len(runs) - len(missed)
        assert (as_set(line.reference), as_set(line.mean_set)) == (reference, own)
        mean = oracle.shares(oracle.mean_shares(runs, sign), "absolute")
        assert list(map(int, line.ranked)) == oracle.order(mean, "absolute", **cut)[0]
        outside = [share for j, share in enumerate(mean) if j not in own]
        gap = min(mean[j] for j in own) - max(outside) if own and outside else math.nan
        assert line.margin == pytest.approx(float(gap), nan_ok=True)
        if len(reference) == WIDTH or (match == "excludes" and not np.any(runs)):
            assert line.verdict == "not_applicable"
            continue
        assert line.matches == m

        jaccard = [len(s & reference) / len(s | reference) if s | reference else 1 for s in sets]
        assert line.overlap == pytest.approx(sum(jaccard) / n)

        if prior == "paper":
            p = oracle.paper_prior(reference, match, WIDTH, least)
        else:
            p = oracle.chance_prior(sets, reference, match, WIDTH, least)
        odds = math.inf if m == n else math.log(m / (n - m)) if m else -math.inf
        woe = math.nan if p in (0, 1) else odds + math.log((1 - p) / p)
        assert (line.prior, line.woe) == pytest.approx((float(p), woe), nan_ok=True)

        low, high = binomtest(m, n).proportion_ci()
        empty = match != "excludes" and (not reference or sum(not s for s in sets) > n / 2)
        if sum(tied) > n / 2 or empty:
            verdict = "degenerate"
        else:
            verdict = "supported" if low >= 0.4 else "contradicted" if high < 0.4 else "undecided"
        # A mean reference that could have been another set has a lower end of its own.
        assert line.verdict == verdict or (
            named == "mean" and missed and line.agreement_low < 0.4 <= low
        )

        counts = Counter(map(frozenset, missed))
        assert [rival["runs"] for rival in line.rivals] == [c for _, c in counts.most_common(3)]
        assert all(counts[frozenset(as_set(r["features"]))] == r["runs"] for r in line.rivals)


@settings(max_examples=60)
@given(values=RUNS, cut=CUTS, named=st.sampled_from(["mean", [3, 1]]))
def test_order_equals_brute_force(values, cut, named):
    options = {"ordered": True, "min_agreement": 0.4, **cut}
    paper, chance = (weigh(values, named, prior=p, **options) for p in ("paper", "chance"))

    for runs, line, by_chance in zip(
        values.tolist(), paper.itertuples(), chance.prior, strict=True
    ):
        orders, tied = zip(*(oracle.order(run, "absolute", **cut) for run in runs), strict=True)
        own = oracle.order(oracle.mean_shares(runs, "absolute"), "absolute", **cut)[0]
        reference = own if named == "mean" else named
        assert list(map(int, line.reference)) == reference
        if len(reference) == WIDTH:
            assert line.verdict == "not_applicable"
            continue
        assert line.matches == orders.count(reference)
        assert line.verdict == "degenerate" or sum(tied) <= len(runs) / 2

        ways = math.factorial(len(reference))
        assert line.prior == pytest.approx(2 ** -len(reference) / ways)
        unordered = oracle.chance_prior(list(map(set, orders)), set(reference), "exact", WIDTH)
        assert by_chance == pytest.approx(float(unordered / ways))
        for rival in line.rivals:
            assert rival["runs"] == orders.count(list(map(int, rival["features"])))


@pytest.mark.parametrize("cut", [{"top_k": 2}, {"tau": 0.7}])
def test_the_bound_equals_its_double_sum(cut):
    rng = np.random.default_rng(0)
    values = rng.integers(0, 400, (40, 1, 6)) + rng.integers(0, 20, (40, 8, 6))
    frame = weigh(values, **cut)

    expected = [
        float(oracle.bound(runs, as_set(reference), cut.get("tau")))
        for runs, reference in zip(values.tolist(), frame.reference, strict=True)
    ]
    assert frame.paper_bound.tolist() == pytest.approx(expected)
    assert 0 < np.count_nonzero(expected) < 40
