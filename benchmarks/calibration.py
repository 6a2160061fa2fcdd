"""Seeded simulations of how often intervals cover the truth, and of what noise scores.

    .venv/bin/python benchmarks/calibration.py

Prints the simulations of docs/calibration.md, and exits 1 if one misses its target.
"""

import sys
from collections.abc import Callable

import numpy as np
from scipy.special import ndtr, ndtri
from scipy.stats import binom

import woe_lib
from woe_lib.arrays import Bools, Floats
from woe_lib.stats.intervals import audit_interval, clopper_pearson

ROWS = 10_000
AUDITS = 500

Draw = Callable[[np.random.Generator], Bools]


def line(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*cells: str) -> None:
    print()
    line(*cells)
    line(*["---"] * len(cells))


def contested(rng: np.random.Generator, truth: float, runs: int, rivals: int) -> Floats:
    """Rows on which feature 0 leads with probability `truth`: over one rival, or level with all."""
    values = rng.normal(100, 1, (ROWS, runs, rivals + 1))
    if rivals == 1:
        values[..., 0] += ndtri(truth) * 2**0.5
    return values


def row_coverage() -> bool:
    header("True agreement", "Runs", "Fixed reference", "`mean`", "Agreement read with `mean`")
    rng, worst = np.random.default_rng(0), 1.0
    regimes = [(0.1, 50, 9), (0.2, 50, 4), (0.5, 5, 1), (0.5, 50, 1), (0.8, 50, 1), (0.99, 50, 1)]
    for truth, runs, rivals in regimes:
        values = contested(rng, truth, runs, rivals)
        fixed, mean = (woe_lib.weigh(values, reference, top_k=1) for reference in ([0], "mean"))
        # The truth for `mean` is the chance of whichever set it chose.
        chosen = np.where(mean.reference.str[0] == "0", truth, (1 - truth) / rivals)
        covered = [
            ((frame.agreement_low <= true) & (true <= frame.agreement_high)).mean()
            for frame, true in ((fixed, truth), (mean, chosen))
        ]
        worst = min(worst, covered[0])
        name = f"{truth:.2f}" + (f", {rivals + 1} features level" if rivals > 1 else "")
        line(name, runs, *(f"{share:.1%}" for share in covered), f"{mean.agreement.mean():.3f}")

    counts, truths = np.arange(51), np.linspace(0, 1, 2001)[:, None]
    low, high = clopper_pearson(counts, 50, 0.95)
    exact = (binom.pmf(counts, 50, truths) * ((low <= truths) & (truths <= high))).sum(axis=1)
    print(f"\nLeast exact coverage of a fixed reference at 50 runs: {exact.min():.1%}")
    return bool(min(worst, exact.min()) >= 0.95)


def correlated(truth: float, rows: int, runs: int, by_row: float, by_run: float) -> Draw:
    """Matches from a normal score, whose variance is shared in part by row and in part by run."""

    def draw(rng: np.random.Generator) -> Bools:
        shared = rng.normal(0, by_row**0.5, (rows, 1)) + rng.normal(0, by_run**0.5, runs)
        chance = ndtr((ndtri(truth) - shared) / (1 - by_row - by_run) ** 0.5)
        matched: Bools = rng.random((rows, runs)) < chance
        return matched

    return draw


def rarely_ruined(rows: int, runs: int, usual: float, ruined: tuple[int, int]) -> Draw:
    """3% of rows, or of runs, never match. `ruined` is (rows, 1) or (1, runs)."""
    return lambda rng: (rng.random((rows, runs)) < usual) & (rng.random(ruined) > 0.03)


def audit_coverage() -> bool:
    regimes: list[tuple[str, float, Draw]] = [
        ("Independent errors", 0.8, correlated(0.8, 50, 50, 0, 0)),
        ("Rows differ", 0.8, correlated(0.8, 50, 50, 0.8, 0)),
        ("Rows differ, runs correlated", 0.8, correlated(0.8, 50, 50, 0.5, 0.2)),
        ("Rows differ, runs correlated", 0.8, correlated(0.8, 10, 10, 0.5, 0.2)),
        ("Runs strongly correlated", 0.8, correlated(0.8, 200, 50, 0.1, 0.6)),
        ("Runs strongly correlated", 0.8, correlated(0.8, 200, 5, 0.1, 0.6)),
        ("Near 1, runs correlated", 0.95, correlated(0.95, 200, 50, 0.3, 0.4)),
        ("Near 1, runs correlated", 0.995, correlated(0.995, 50, 50, 0.3, 0.4)),
        ("Near 0, runs correlated", 0.02, correlated(0.02, 50, 50, 0.3, 0.4)),
        ("3% of rows never match", 0.9 * 0.97, rarely_ruined(50, 50, 0.9, (50, 1))),
        ("3% of seeds never match", 0.97, rarely_ruined(50, 50, 1, (1, 50))),
    ]
    # The known limit, shown but not held to the target: 22% of these audits draw no such seed.
    limit = "Limit: 3% of seeds never match, the rest 90%"
    regimes.append((limit, 0.9 * 0.97, rarely_ruined(200, 50, 0.9, (1, 50))))
    header("Regime", "Rows x runs", "True agreement", "Coverage", "Mean width")
    rng, worst = np.random.default_rng(1), 1.0
    for name, truth, draw in regimes:
        audits = [draw(rng) for _ in range(AUDITS)]
        rows, runs = audits[0].shape
        sampled = np.zeros(rows, dtype=np.bool_)
        low, high = np.array([audit_interval(matched, sampled) for matched in audits]).T
        covered = ((low <= truth) & (truth <= high)).mean()
        worst = worst if name == limit else min(worst, covered)
        line(
            name, f"{rows} x {runs}", f"{truth:.3f}", f"{covered:.1%}", f"{(high - low).mean():.3f}"
        )
    return bool(worst >= 0.93)


def noise() -> bool:
    header("Features", "Cut", "WoE above 0", "Supported")
    rng, supported = np.random.default_rng(2), 0
    for width, key, cut in [(5, "tau", 0.8), (5, "top_k", 1), (6, "top_k", 4), (20, "tau", 0.8)]:
        frame = woe_lib.weigh(rng.normal(size=(ROWS, 50, width)), "mean", **{key: cut})
        found = int((frame.verdict == "supported").sum())
        supported += found
        line(width, f"`{key}: {cut}`", f"{(frame.woe > 0).mean():.1%}", f"{found} of {ROWS:,}")
    return supported == 0


if __name__ == "__main__":
    sys.exit(0 if all([row_coverage(), audit_coverage(), noise()]) else 1)
