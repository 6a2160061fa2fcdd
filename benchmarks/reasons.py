"""One decision by a reasoner beside one call of the library, and `woe reasons` on a million rows.

With the argument `decisions`, the million rows are left out.
"""

import json
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import shap
from lightgbm import LGBMClassifier
from lime.lime_tabular import LimeTabularExplainer
from pyarrow.csv import CSVWriter
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from threadpoolctl import threadpool_limits
from xgboost import XGBClassifier

import woe_lib

TRAINING_ROWS, DRAWN_ROWS, TABLE_ROWS, FEATURES = 5000, 50_000, 1_000_000, 20
# The two sides take turns, so that a busy machine slows both.
ROUNDS, CALLS, DECISIONS = 10, 5, 20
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


def data(features: int, rows: int) -> tuple[Any, Any, Any]:
    """Training rows, their labels, and other rows."""
    x, y = make_classification(
        TRAINING_ROWS + rows, features, n_informative=min(features // 2, 10), random_state=0
    )
    return x[:TRAINING_ROWS], y[:TRAINING_ROWS], x[TRAINING_ROWS:]


def decisions() -> Iterator[tuple[str, int, Callable[[Any], Any], Callable[[Any], Any], list[Any]]]:
    """Each line's title and floor, the library's call, the reasoner, and rows that both take."""
    for features, form in ((8, "an array"), (20, "a DataFrame")):
        training, y, table = data(features, ROUNDS * DECISIONS)
        forest = RandomForestClassifier(max_depth=8, random_state=0).fit(training, y)
        lime = LimeTabularExplainer(training, random_state=0)
        frames = [pd.DataFrame([row]).add_prefix("x") for row in table]
        yield (
            f"exact_lime, forest of depth 8, {features} features as {form}",
            20,
            lambda row, lime=lime, forest=forest: lime.explain_instance(
                np.ravel(row), forest.predict_proba
            ),
            woe_lib.reasoner(forest, training, "exact_lime"),
            list(table) if form == "an array" else frames,
        )
    training, y, table = data(36, ROUNDS * DECISIONS)
    booster = LGBMClassifier(n_jobs=1, verbose=-1).fit(training, y)
    for size in (100, None):
        yield (
            f"tree_shap, LightGBM, 31 leaves, 36 features as an array, background {size or 'none'}",
            1,
            shap.TreeExplainer(booster, training[:size] if size else None).shap_values,
            woe_lib.reasoner(booster, training, "tree_shap", background=size),
            list(table[:, None]),
        )


def one_decision() -> bool:
    """Prints the median CPU time of a decision, and returns whether every floor is reached."""
    print(
        "| One decision | The library, ms | Reasoner, ms | Ratio | Floor |\n|---|--:|--:|--:|--:|"
    )
    within = True
    for title, floor, library, give, rows in decisions():
        rounds = [
            (
                np.median([seconds(library, row) for row in rows[at : at + CALLS]]),
                np.median([seconds(give, row) for row in rows[at : at + DECISIONS]]),
            )
            for at in range(0, len(rows), DECISIONS)
        ]
        stock, ours = 1e3 * np.median(rounds, axis=0)
        print(f"| {title} | {stock:.2f} | {ours:.2f} | {stock / ours:.1f}x | {floor}x |")
        within &= stock / ours >= floor
    return within


def main() -> int:
    within = one_decision()
    if sys.argv[1:] != ["decisions"]:
        x, y, rows = data(FEATURES, DRAWN_ROWS)
        training, table = (pd.DataFrame(part).add_prefix("x") for part in (x, rows))
        booster = XGBClassifier(n_estimators=100, max_depth=6, n_jobs=1).fit(training, y)
        with TemporaryDirectory() as folder:
            within &= whole_table(Path(folder), booster, training, table)
    return int(not within)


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
    print(f"\nXGBoost, 100 trees of depth 6: woe reasons on {TABLE_ROWS:,} rows, 2 workers.")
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
