"""False alarms and detection of drift on the Taiwan credit default data.

.venv/bin/python benchmarks/drift.py taiwan_default.csv
"""

import sys

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier

import woe_lib
from woe_lib.evidence.drift import measure_drift
from woe_lib.evidence.selection import to_shares

PAIRS = 200
FEED = "PAY_0"


def main(path: str) -> bool:
    table = pd.read_csv(path, header=1, index_col="ID").sample(frac=1, random_state=0)
    features, target = table.iloc[:, :-1], table.iloc[:, -1]
    training, feed = features[:10_000], features.columns.get_loc(FEED)
    model = RandomForestClassifier(max_depth=8, random_state=0).fit(training, target[:10_000])
    # A row's attributions do not depend on the others, so cohorts can be drawn from one pool.
    pools = features[10_000:20_000], features[20_000:24_000].assign(**{FEED: 0})
    print(f"| Explainer | Rows | False alarms | {FEED} named | Named first |")
    print("|---|--:|--:|--:|--:|")
    met = True
    for method in ("lime", "tree_shap"):
        explained = (woe_lib.explain(model, training, pool, method) for pool in pools)
        usual, zeroed = (to_shares(r.values, "absolute", r.predictions).mean(1) for r in explained)
        rng = np.random.default_rng(0)
        for rows in (50, 250, 500):
            counts = np.zeros(3)
            for _ in range(PAIRS):
                before, after = np.split(rng.choice(usual, 2 * rows, replace=False), 2)
                broken = measure_drift(before, rng.choice(zeroed, rows, replace=False))
                named = broken.drifted[feed]
                first = named and (broken.distance * broken.drifted).argmax() == feed
                counts += [measure_drift(before, after).drifted.any(), named, first]
            print(f"| `{method}` | {rows} | {' | '.join(f'{n / PAIRS:.1%}' for n in counts)} |")
        met &= counts[0] <= 0.03 * PAIRS and counts[1] == PAIRS
    return bool(met)


if __name__ == "__main__":
    sys.exit(0 if main(sys.argv[1]) else 1)
