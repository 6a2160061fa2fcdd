"""How often a region is reported where there is none, and found where one was planted.

.venv/bin/python benchmarks/regions.py taiwan_default.csv
"""

import sys
from collections.abc import Callable

import numpy as np
import pandas as pd

import woe_lib
from woe_lib.analyses.regions.rules import CodedColumn
from woe_lib.arrays import Bools, Floats
from woe_lib.stats.regions import MOST_REGIONS, adjusted_p_values, candidate_regions, within

AUDITS, WEIGHED_AUDITS = 400, 100
RUNS, SHARE = 50, 0.15
NUMBERS = ["LIMIT_BAL", "AGE", "BILL_AMT1", "BILL_AMT4", "PAY_AMT1", "PAY_AMT3"]
Rng = np.random.Generator


def drawn(chances: Floats, rng: Rng) -> Bools:
    return rng.random(len(chances)) < chances


def weighed(chances: Floats, rng: Rng) -> Bools:
    """Some rows have a near tie at the cut. Half of each run's noise is shared by all rows."""
    truth = np.tile([4.0, 2.0, 1.0, 0.3], (len(chances), 1))
    truth[drawn(chances, rng), 2] = 1.95
    noise = rng.normal(size=(RUNS, 4)) + rng.normal(size=(len(truth), RUNS, 4))
    evidence = woe_lib.weigh(truth[:, None] + 0.1 * noise, "mean", top_k=2)
    return (evidence["verdict"] != "supported").to_numpy()


def planted(rows: pd.DataFrame, rng: Rng) -> Bools:
    """`SHARE` of the rows, by a condition on each of two numbers."""
    first, second = (
        rows[name] * rng.choice([-1, 1]) for name in rng.choice(NUMBERS, 2, replace=False)
    )
    inside = first <= first.quantile(SHARE**0.5)
    return (inside & (second <= second[inside].quantile(SHARE / inside.mean()))).to_numpy()


def rates(
    table: pd.DataFrame, size: int, chances: tuple[float, float], fall: Callable, audits: int
) -> tuple[float, float]:
    """The audits that report any region, and those that report one close to the planted one."""
    counts = np.zeros(2)
    for seed in range(audits):
        rng = np.random.default_rng([size, seed])
        rows = table.iloc[rng.choice(len(table), size, replace=False)]
        truth = planted(rows, rng)
        columns = [CodedColumn.of(name, rows[name], categorical=False) for name in rows]
        codes = np.column_stack([column.codes for column in columns])
        ordered = np.array([column.cuts is not None for column in columns])
        found = candidate_regions(codes, ordered, fall(np.where(truth, *chances), rng), seed)
        kept = [*adjusted_p_values([contrast for _, contrast in found])][:MOST_REGIONS]
        regions = [within(found[at][0], codes) for at in kept]
        close = any((each & truth).sum() >= (each | truth).sum() / 2 for each in regions)
        counts += [bool(regions), close]
    return tuple(counts / audits)


def main(path: str) -> bool:
    table = pd.read_csv(path, header=1, index_col="ID").iloc[:, :-1]
    print("| Verdicts | Audits | Rows | Short inside | Short outside | Any region | That region |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    met = True
    for fall, audits, size, chances, least in (
        (drawn, AUDITS, 100, (0.3, 0.3), None),
        (drawn, AUDITS, 1000, (0.1, 0.1), None),
        (weighed, WEIGHED_AUDITS, 1000, (0.3, 0.3), None),
        (drawn, AUDITS // 2, 1000, (0.6, 0.05), 0.9),
        (weighed, WEIGHED_AUDITS, 1000, (0.6, 0.05), 0.9),
        (drawn, AUDITS // 2, 1000, (0.5, 0.1), 0),
        (drawn, AUDITS // 2, 1000, (0.3, 0.1), 0),
    ):
        reported, found = rates(table, size, chances, fall, audits)
        cells = [fall.__name__.title(), audits, f"{size:,}", *(f"{c:.0%}" for c in chances)]
        cells += [f"{reported:.1%}", "" if least is None else f"{found:.1%}"]
        print(f"| {' | '.join(map(str, cells))} |", flush=True)
        met &= reported <= 0.05 if least is None else found >= least
    return bool(met)


if __name__ == "__main__":
    sys.exit(0 if main(sys.argv[1]) else 1)
