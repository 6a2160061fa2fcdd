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
from woe_lib.arrays import Bools, Floats, Ints
from woe_lib.stats.drift import gone_constant, measure_drift
from woe_lib.stats.selection import to_shares

PAIRS = 200
FEED = "PAY_0"


class Cohort(NamedTuple):
    shares: Floats
    unusual_rows: Ints


def cohort(shares: Floats, pool: pd.DataFrame, chosen: Ints) -> Cohort:
    return Cohort(shares[chosen], len(chosen) - mode(pool.to_numpy()[chosen]).count)


def compare(before: Cohort, now: Cohort) -> Bools:
    rows = len(now.shares)
    constant = gone_constant(before.unusual_rows, rows, now.unusual_rows, rows)
    return measure_drift(before.shares, now.shares, constant).drifted


def main(path: str) -> bool:
    table = pd.read_csv(path, header=1, index_col="ID").sample(frac=1, random_state=0)
    features, target = table.iloc[:, :-1], table.iloc[:, -1]
    training, feed = features[:10_000], features.columns.get_loc(FEED)
    model = RandomForestClassifier(max_depth=8, random_state=0).fit(training, target[:10_000])
    # A row's attributions do not depend on the others, so cohorts can be drawn from one pool.
    pools = features[10_000:20_000], features[20_000:24_000].assign(**{FEED: 0})
    print(f"| Explainer | Rows | False alarms | {FEED} named | By the shares alone |")
    print("|---|--:|--:|--:|--:|")
    met = True
    for method in ("lime", "tree_shap"):
        explained = (woe_lib.explain(model, training, pool, method) for pool in pools)
        shares = (
            to_shares(runs.values, "absolute", runs.predictions).mean(1) for runs in explained
        )
        usual, zeroed = zip(shares, pools, strict=True)
        rng = np.random.default_rng(0)
        for rows in (50, 250, 500):
            counts = np.zeros(3)
            for _ in range(PAIRS):
                before, after = np.split(rng.choice(len(usual[0]), 2 * rows, replace=False), 2)
                baseline = cohort(*usual, before)
                quiet = compare(baseline, cohort(*usual, after))
                broken = cohort(*zeroed, rng.choice(len(zeroed[0]), rows, replace=False))
                by_shares = measure_drift(baseline.shares, broken.shares).drifted[feed]
                counts += [quiet.any(), compare(baseline, broken)[feed], by_shares]
            print(f"| `{method}` | {rows} | {' | '.join(f'{n / PAIRS:.1%}' for n in counts)} |")
        met &= counts[0] <= 0.03 * PAIRS and counts[1] == PAIRS
    return bool(met)


if __name__ == "__main__":
    sys.exit(0 if main(sys.argv[1]) else 1)
