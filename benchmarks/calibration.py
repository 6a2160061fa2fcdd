"""Seeded simulations of how often intervals and verdicts are right, and of what noise scores.

    .venv/bin/python benchmarks/calibration.py [SIMULATION ...]

Prints the simulations of docs/calibration.md, and exits 1 if one misses its target.
"""

import sys
from collections.abc import Callable
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri
from scipy.stats import binom

import woe_lib
from woe_lib.arrays import Bools, Floats
from woe_lib.hypotheses.block import verdicts_so_far, weigh_block
from woe_lib.hypotheses.hypothesis import resolve
from woe_lib.run_array import RunArray
from woe_lib.spec.hypotheses import HypothesisOptions
from woe_lib.stats.intervals import audit_interval, clopper_pearson, mean_with_interval
from woe_lib.stats.looks import REFERENCE_RUNS, ROW_LOOKS, RUN_LOOKS, level_per_look
from woe_lib.stats.verdicts import CONTRADICTED, SUPPORTED, UNDECIDED, Tally, row_verdicts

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
        worst = min(worst, *covered)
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


def weigh_by_looks(values: Floats, reference: object) -> tuple[pd.DataFrame, Bools]:
    """Each row's evidence and matches under `runs: auto`. The first runs are the held-out ones."""
    rows, _, width = values.shape
    options = HypothesisOptions.parse({"reference": reference, "top_k": 1}, "calibration")
    hypothesis = resolve(options, list(map(str, range(width))), {})
    counts = np.full(rows, RUN_LOOKS[0])
    observed = RunArray(
        values=values[:, REFERENCE_RUNS:],
        held_out=values[:, :REFERENCE_RUNS],
        predictions=np.full(rows, np.nan),
        deterministic=np.zeros(rows, dtype=np.bool_),
        counts=counts,
        sequential=True,
    )
    going = np.arange(rows)
    for now, then in pairwise(RUN_LOOKS):
        going = going[verdicts_so_far(observed.take(going, now), hypothesis) == UNDECIDED]
        counts[going] = then
    weighed = weigh_block(observed, hypothesis)
    return weighed.evidence.to_pandas(), weighed.matched


def auto_runs() -> bool:
    names = ("Supported", "Contradicted", "Undecided", "Coverage", "Mean runs", "Agreement read")
    header("True agreement", "Reference", "Shared noise", *names)
    rng, met, together, runs = np.random.default_rng(3), True, 10, REFERENCE_RUNS + RUN_LOOKS[-1]
    regimes = [(0.1, 9, "mean", 0), (0.1, 9, "mean", 0.5), (0.5, 1, "mean", 0), (0.7, 1, "mean", 0)]
    regimes += [(p, 1, *rest) for p in (0.799, 0.8, 0.9) for rest in (("fixed", 0), ("mean", 0.5))]
    for truth, rivals, reference, shared in [*regimes, (0.99, 1, "mean", 0)]:
        frames = []
        for _ in range(ROWS // 500):
            # Every 10 rows are an audit, whose runs share part of their noise.
            shape = (500 // together, together, runs, rivals + 1)
            values = rng.standard_normal(shape, np.float32) * np.float32((1 - shared) ** 0.5) + 100
            values += rng.normal(0, shared**0.5, (shape[0], 1, *shape[2:]))
            values[..., 0] += ndtri(truth) * 2**0.5 * (rivals == 1)
            given = "mean" if reference == "mean" else ["0"]
            frames.append(weigh_by_looks(values.reshape(500, runs, -1), given)[0])
        frame = pd.concat(frames)
        true = np.where(frame.reference.str[0] == "0", truth, (1 - truth) / rivals)
        covered = ((frame.agreement_low <= true + 1e-12) & (true <= frame.agreement_high)).mean()
        kinds = ("supported", "contradicted", "undecided")
        supported, contradicted, undecided = ((frame.verdict == kind).mean() for kind in kinds)
        met &= (supported if truth < 0.8 else contradicted) <= 0.025 and covered >= 0.95
        met &= truth != 0.9 or undecided <= 0.05
        name = f"{truth:g}" + (f", {rivals + 1} features level" if rivals > 1 else "")
        shares = (f"{share:.1%}" for share in (supported, contradicted, undecided, covered))
        read = f"{frame.runs.mean():.0f}", f"{frame.agreement.mean():.3f}"
        line(name, reference, f"{shared:.0%}", *shares, *read)
    return bool(met)


def auto_mean_coverage() -> bool:
    header("Rows' true agreements", "Shared noise", "True mean", "Mean read", "Coverage", "Width")
    rng, worst, rows, runs = np.random.default_rng(4), 1.0, 50, REFERENCE_RUNS + RUN_LOOKS[-1]
    for least, most, shared in [(0.5, 1, 0), (0.5, 1, 0.5), (0.88, 0.92, 0), (0.68, 0.72, 0)]:
        found = []
        for _ in range(AUDITS // 2):
            values = np.full((rows, runs, 2), 100.0)
            values[..., 0] += ndtri(rng.uniform(least, most, (rows, 1)))
            values[..., 0] += rng.normal(0, (1 - shared) ** 0.5, (rows, runs))
            values[..., 0] += rng.normal(0, shared**0.5, runs)
            frame, matched = weigh_by_looks(values, ["0"])
            counts, sampled = frame.runs.to_numpy(), np.zeros(rows, dtype=np.bool_)
            found.append(mean_with_interval(matched, counts, sampled, 0.95, RUN_LOOKS[0]))
        (read, low, high), truth = np.transpose(found), (least + most) / 2
        covered = ((low <= truth) & (truth <= high)).mean()
        worst = min(worst, covered)
        figures = (
            f"{truth:.3f}",
            f"{read.mean():.3f}",
            f"{covered:.1%}",
            f"{(high - low).mean():.3f}",
        )
        line(f"{least:g} to {most:g}", f"{shared:.0%}", *figures)
    return bool(worst >= 0.93)


def verdict_chances(chances: Floats, looks: tuple[int, ...]) -> Floats:
    """(audit, 3): how likely a row is supported, contradicted or undecided.

    `chances` (audit, run) is its chance of a match under each seed. Given those, rows are
    independent, so their count of matches can be followed exactly, run by run.
    """
    ends = np.zeros((3, len(chances)))
    going = np.zeros((looks[-1] + 1, len(chances)))
    going[0], least, most = 1, 0, 0
    for run, chance in enumerate(chances.T[: looks[-1]], 1):
        moved = going[least : most + 1] * chance
        going[least : most + 1] -= moved
        going[least + 1 : most + 2] += moved
        most += 1
        if run in looks:
            no = np.zeros(run + 1, dtype=np.bool_)
            flags = {"deterministic": no, "degenerate": no, "applicable": ~no}
            level = level_per_look(0.95, len(looks))
            verdicts = row_verdicts(
                np.arange(run + 1), run, **flags, min_agreement=0.8, confidence=level
            )
            for at, verdict in enumerate((SUPPORTED, CONTRADICTED)):
                ends[at] += going[: run + 1][verdicts == verdict].sum(axis=0)
                going[: run + 1][verdicts == verdict] = 0
            least, most = np.flatnonzero(verdicts == UNDECIDED)[[0, -1]]
    ends[2] = going.sum(axis=0)
    return ends.T


def kind_of_row(truth: float, seeds: Floats, shared: float, looks: tuple[int, ...]) -> Floats:
    """`verdict_chances` under `reference: mean`, for a row whose leader has one rival.

    With fixed runs the reference is taken as known.
    """
    if truth in (0, 1):
        return np.tile([truth, 1 - truth, 0], (len(seeds), 1))
    lead = (ndtri(truth) + seeds * shared**0.5) / (1 - shared) ** 0.5
    held_out, counted = lead[:, :REFERENCE_RUNS], ndtr(lead[:, REFERENCE_RUNS:])
    right = ndtr(held_out.mean(axis=1, keepdims=True) * REFERENCE_RUNS**0.5) ** (len(looks) > 1)
    return right * verdict_chances(counted, looks) + (1 - right) * verdict_chances(
        1 - counted, looks
    )


def look_at_rows(
    rng: np.random.Generator, chances: Floats, looks: tuple[int, ...] = ROW_LOOKS
) -> tuple[str, int]:
    """One audit's result under `rows: auto` or with fixed rows, and the rows that it took."""
    counts, level = np.zeros(3, dtype=np.int64), level_per_look(0.95, len(looks))
    for rows in looks:
        counts += rng.multinomial(rows - counts.sum(), chances / chances.sum())
        if (status := Tally(*counts.tolist()).status(0.1, level)) != "warn":
            break
    return status, rows


def fixed_rows() -> bool:
    header(
        "Rows",
        "Good, bad rows",
        "Pass at 2% bad",
        "Wrong fail at 9.9%",
        "Wrong pass at 10.1%",
        "Wrong pass at 15%",
        "Fail at 30%",
    )
    rng, worst = np.random.default_rng(6), 0.0
    for good, bad, looks in [(1, 0, (1,)), (0.99, 0.5, RUN_LOOKS), (0.8, 0.5, RUN_LOOKS)]:
        seeds = rng.normal(size=(4 * AUDITS, REFERENCE_RUNS + looks[-1]))
        kinds = [kind_of_row(truth, seeds, 0.5, looks) for truth in (good, bad)]
        for rows in (10, 50, 250):
            found = [
                np.mean(
                    [
                        look_at_rows(rng, c, (rows,))[0] == status
                        for c in (1 - share) * kinds[0] + share * kinds[1]
                    ]
                )
                for share, status in (
                    (0.02, "pass"),
                    (0.099, "fail"),
                    (0.101, "pass"),
                    (0.15, "pass"),
                    (0.3, "fail"),
                )
            ]
            worst = max(worst, *found[1:4])
            line(rows, f"{good:g}, {bad:g}", *(f"{each:.1%}" for each in found))
    return bool(worst <= 0.05)


def auto_rows() -> bool:
    header("Good, bad rows", "Runs", "Shared noise", "Share bad", "Pass", "Fail", "Mean rows")
    rng, met = np.random.default_rng(5), True
    regimes = [
        (1, 0, (1,), 0, (0.05, 0.099, 0.101, 0.15)),
        (0.99, 0.5, RUN_LOOKS, 0, (0.099, 0.101)),
        (0.99, 0.5, RUN_LOOKS, 0.5, (0.05, 0.099, 0.101, 0.15)),
        (0.99, 0.79, RUN_LOOKS, 0.5, (0.099, 0.101)),
        (0.85, 0.5, RUN_LOOKS, 0.5, (0.099, 0.101)),
        (0.99, 0.7, (50,), 0.5, (0.099, 0.101)),
        # The hardest case: every good row is right at the threshold.
        (0.8, 0.5, RUN_LOOKS, 0.5, (0.099,)),
    ]
    for good, bad, looks, shared, shares in regimes:
        seeds = rng.normal(size=(4 * AUDITS, REFERENCE_RUNS + looks[-1]))
        kinds = [kind_of_row(truth, seeds, shared, looks) for truth in (good, bad)]
        for share in shares:
            audits = [look_at_rows(rng, c) for c in (1 - share) * kinds[0] + share * kinds[1]]
            statuses, rows = map(np.array, zip(*audits, strict=True))
            passed, failed = (statuses == "pass").mean(), (statuses == "fail").mean()
            met &= (passed if share > 0.1 else failed) <= 0.05
            runs = {1: "exact", 50: "50"}.get(looks[0], "auto")
            figures = (f"{figure:.1%}" for figure in (share, passed, failed))
            name = f"{good:g}, {bad:g}"
            line(name, runs, f"{shared:.0%}", *figures, f"{rows.mean():,.0f}")
    return bool(met)


SIMULATIONS = (
    row_coverage,
    audit_coverage,
    noise,
    auto_runs,
    auto_mean_coverage,
    fixed_rows,
    auto_rows,
)

if __name__ == "__main__":
    chosen = [each for each in SIMULATIONS if each.__name__ in sys.argv or len(sys.argv) == 1]
    sys.exit(0 if all([simulation() for simulation in chosen]) else 1)  # noqa: C419
