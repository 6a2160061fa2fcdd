"""False alarms and detection of drift on the Taiwan credit default data.

.venv/bin/python benchmarks/drift.py taiwan_default.csv
"""

import sys
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import mode
from sklearn.ensemble import RandomForestClassifier

import woe_lib
from woe_lib.arrays import Ints
from woe_lib.stats.drift import (
    LEAST_DISTANCE,
    SIGNIFICANCE,
    Drift,
    Shares,
    gone_constant,
    measure_drift,
)
from woe_lib.stats.selection import to_shares

PAIRS = 200
FEED = "PAY_0"
SIZES = {"tree_shap": (50, 250, 500), "exact_lime": (250,)}


class Pool(NamedTuple):
    shares: Shares
    values: Ints

    def cohort(self, chosen: Ints) -> "Pool":
        return Pool(Shares(*(each[chosen] for each in self.shares)), self.values[chosen])


def compare(before: Pool, now: Pool) -> Drift:
    rows = len(now.values)
    unusual = [rows - mode(each.values).count for each in (before, now)]
    constant = gone_constant(unusual[0], rows, unusual[1], rows)
    return measure_drift(before.shares, now.shares, constant)


def main(path: str) -> bool:
    table = pd.read_csv(path, header=1, index_col="ID").sample(frac=1, random_state=0)
    features, target = table.iloc[:, :-1], table.iloc[:, -1]
    training, feed = features[:10_000], features.columns.get_loc(FEED)
    model = RandomForestClassifier(max_depth=8, random_state=0).fit(training, target[:10_000])

    def pool(rows: pd.DataFrame, method: str) -> Pool:
        runs = woe_lib.explain(model, training, rows, method, runs=1)
        plain = to_shares(runs.values, "absolute", runs.predictions).mean(axis=1)
        opposite = np.equal(runs.class_labels, model.classes_[0])
        return Pool(Shares.of(plain, runs.values.mean(axis=1), opposite), rows.to_numpy())

    print(f"| Explainer | Rows | False alarms | {FEED} named | By the shares alone |")
    print("|---|--:|--:|--:|--:|")
    met = True
    for method, sizes in SIZES.items():
        # A row's attributions do not depend on the others, so cohorts can be drawn from one pool.
        usual = pool(features[10_000:20_000], method)
        zeroed = pool(features[20_000:24_000].assign(**{FEED: 0}), method)
        rng = np.random.default_rng(0)
        for rows in sizes:
            counts = np.zeros(3)
            for _ in range(PAIRS):
                drawn = rng.choice(len(usual.values), 2 * rows, replace=False)
                baseline, later = map(usual.cohort, np.split(drawn, 2))
                chosen = rng.choice(len(zeroed.values), rows, replace=False)
                quiet, broken = compare(baseline, later), compare(baseline, zeroed.cohort(chosen))
                by_shares = (broken.p_value < SIGNIFICANCE) & (broken.distance >= LEAST_DISTANCE)
                counts += [quiet.drifted.any(), broken.drifted[feed], by_shares[feed]]
            rates = counts / PAIRS
            print(f"| `{method}` | {rows} | {' | '.join(f'{r:.1%}' for r in rates)} |", flush=True)
            met &= rows < 250 or (rates[0] <= 0.01 and rates[1] == 1 and rates[2] >= 0.85)
    return bool(met)


if __name__ == "__main__":
    sys.exit(0 if main(sys.argv[1]) else 1)
