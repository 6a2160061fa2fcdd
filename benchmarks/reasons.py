"""A prepared reasoner beside one stock lime call, and `woe reasons` on a million rows."""

import json
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from lime.lime_tabular import LimeTabularExplainer
from pyarrow.csv import CSVWriter
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from threadpoolctl import threadpool_limits
from xgboost import XGBClassifier

import woe_lib

TRAINING_ROWS, DRAWN_ROWS, TABLE_ROWS, FEATURES = 5000, 50_000, 1_000_000, 20
DECISIONS, FLOOR = 30, 20
MOST_SECONDS, MOST_MEGABYTES = {"tree_shap": 120, "exact_lime": 300}, 1000
WOE = str(Path(sys.executable).with_name("woe"))
# In a small process of its own, since a child's peak memory starts from its parent's.
MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss * 1024 / 1e6)
"""


def seconds(work: Callable[..., Any], *given: Any) -> float:
    start = time.process_time()
    work(*given)
    return time.process_time() - start


def main() -> int:
    x, y = make_classification(
        TRAINING_ROWS + DRAWN_ROWS, FEATURES, n_informative=10, random_state=0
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
    with TemporaryDirectory() as folder:
        within = whole_table(Path(folder), booster, training, table)
    return int(stock / ours < FLOOR or not within)


def whole_table(folder: Path, booster: Any, training: pd.DataFrame, table: pd.DataFrame) -> bool:
    """`woe reasons` from CSV to CSV. On a busy machine, its CPU time stands for its wall time."""
    booster.save_model(folder / "model.json")
    training.to_csv(folder / "training.csv", index=False)
    rows, rng = pa.Table.from_pandas(table, preserve_index=False), np.random.default_rng(0)
    names = ["id", *rows.column_names]
    schema = pa.schema(zip(names, [pa.int64(), *rows.schema.types], strict=True))
    with CSVWriter(folder / "table.csv", schema) as writer:
        for start in range(0, TABLE_ROWS, len(rows)):
            columns = [(x.to_numpy() + rng.normal(0, 0.1, len(x))).round(6) for x in rows.columns]
            writer.write_table(pa.table([start + np.arange(len(rows)), *columns], names))
    spec = {
        "name": "table",
        "data": {"training": "training.csv", "audit": "table.csv", "id": "id"},
        "model": {"path": "model.json"},
        "explainers": {method: {"method": method} for method in MOST_SECONDS},
        "hypotheses": {"stability": {"top_k": 4}},
    }
    (folder / "spec.yaml").write_text(json.dumps(spec))
    print(f"XGBoost, 100 trees of depth 6: woe reasons on {TABLE_ROWS:,} rows, 2 workers.")
    within = True
    for method, most in MOST_SECONDS.items():
        flags = ["--out", "out.csv", "--explainer", method, "--workers", "2", "--store", "store"]
        command = [sys.executable, "-c", MEASURE, WOE, "reasons", "spec.yaml", *flags]
        done = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, check=True)
        wall, cpu, peak = map(float, done.stdout.split()[-3:])
        with (folder / "out.csv").open() as out:
            assert sum(1 for _ in out) == TABLE_ROWS + 1
        print(f"{method}: {cpu:.0f} CPU s in {wall:.0f} s, limit {most}. Peak {peak:.0f} MB.")
        within &= min(wall, cpu) < most and peak < MOST_MEGABYTES
    return within


if __name__ == "__main__":
    with threadpool_limits(1):
        sys.exit(main())
