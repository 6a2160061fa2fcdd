"""A prepared reasoner beside one stock lime call, and on a large table: CPU time, one thread."""

import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from lime.lime_tabular import LimeTabularExplainer
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from threadpoolctl import threadpool_limits
from xgboost import XGBClassifier

import woe_lib

TRAINING_ROWS, TABLE_ROWS, FEATURES = 5000, 200_000, 20
DECISIONS, FLOOR = 30, 20


def seconds(work: Callable[..., Any], *given: Any) -> float:
    start = time.process_time()
    work(*given)
    return time.process_time() - start


def main() -> int:
    x, y = make_classification(
        TRAINING_ROWS + TABLE_ROWS, FEATURES, n_informative=10, random_state=0
    )
    frame = pd.DataFrame(x).add_prefix("x")
    training, table, y = frame[:TRAINING_ROWS], frame[TRAINING_ROWS:], y[:TRAINING_ROWS]

    forest = RandomForestClassifier(max_depth=8, random_state=0).fit(training.to_numpy(), y)
    lime = LimeTabularExplainer(training.to_numpy(), random_state=0)
    give = woe_lib.reasoner(forest, training, "exact_lime")
    prepared = seconds(woe_lib.reasoner, forest, training, "exact_lime")
    rows = [table.iloc[[i]] for i in range(DECISIONS)]
    stock, ours = np.median(
        [
            (
                seconds(lime.explain_instance, row.to_numpy()[0], forest.predict_proba),
                np.mean([seconds(give, each) for each in rows[:10]]),
            )
            for row in rows
        ],
        axis=0,
    )
    print(f"A forest of 100 trees of depth 8, {FEATURES} features. Prepared in {prepared:.1f} s.")
    print(f"One decision: stock lime {stock * 1e3:.0f} ms, exact_lime {ours * 1e3:.2f} ms.")
    print(f"Ratio {stock / ours:.0f}x, floor {FLOOR}x.\n")

    booster = XGBClassifier(n_estimators=100, max_depth=6, n_jobs=1).fit(training, y)
    print(f"XGBoost, 100 trees of depth 6, timed on {TABLE_ROWS:,} rows.")
    taken = seconds(woe_lib.reasoner(booster, training, "exact_lime"), table)
    print(f"A million rows: exact_lime {taken / TABLE_ROWS * 1e6:.0f} s.")
    return int(stock / ours < FLOOR)


if __name__ == "__main__":
    with threadpool_limits(1):
        sys.exit(main())
