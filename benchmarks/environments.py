"""A model in its own process beside the same model loaded here: CPU time, the worker's included.

Both use this Python, so the ratio is the cost of the crossing alone. Starting the worker is shown
apart, as an audit pays for it once per process, as it does for its own imports. One timing varies
by a third, so the two sides take turns, and the pair with the median ratio is shown.
"""

import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd
import psutil
from lightgbm import LGBMClassifier
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from threadpoolctl import threadpool_limits
from xgboost import XGBClassifier

import woe_lib
from woe_lib.models.environment.opening import open_in_environment
from woe_lib.models.environment.resolve import resolve_environment
from woe_lib.spec.model import ModelOptions

CEILING = 1.5
ROWS, RUNS, PAIRS = 50, 50, 5
WORDS = ["region", "product", "channel"]
FINALS = {
    "forest": RandomForestClassifier(100, max_depth=8, random_state=0),
    "logistic": LogisticRegression(),
    "XGBoost": XGBClassifier(n_estimators=100, max_depth=4, n_jobs=1),
    "LightGBM": LGBMClassifier(n_estimators=100, num_leaves=16, n_jobs=1, verbose=-1),
}


def table() -> tuple[pd.DataFrame, Any]:
    numbers, target = make_classification(2000, 15, n_informative=8, random_state=0)
    frame = pd.DataFrame(numbers).add_prefix("x")
    for at, name in enumerate(WORDS):
        frame[name] = pd.qcut(frame.pop(f"x{at}"), 5, labels=list("abcde")).astype(str)
    return frame, target


def cpu_seconds() -> float:
    workers = psutil.Process().children(recursive=True)
    return time.process_time() + sum(sum(worker.cpu_times()[:2]) for worker in workers)


def timed(model: Any, training: pd.DataFrame, method: str) -> tuple[float, Any]:
    start = cpu_seconds()
    runs = woe_lib.explain(model, training, training.head(ROWS), method, RUNS)
    return cpu_seconds() - start, runs.values


def compared(local: Any, remote: Any, training: pd.DataFrame, method: str) -> tuple[float, ...]:
    """Returns the two times of the pair with the median ratio, and how far the values differ."""
    for model in (local, remote):
        woe_lib.explain(model, training, training.head(1), method, 1)  # Imports and compiles.
    pairs = []
    for _ in range(PAIRS):
        here, ours = timed(local, training, method)
        there, theirs = timed(remote, training, method)
        pairs.append((there / here, here, there))
    _, here, there = sorted(pairs)[PAIRS // 2]
    return here, there, np.abs(ours - theirs).max()


def main(folder: Path) -> int:
    training, target = table()
    options = ModelOptions(path="model.joblib", environment=sys.executable)
    environment, ratios = resolve_environment(options, folder, None), []
    for name, final in FINALS.items():
        columns = make_column_transformer((OneHotEncoder(), WORDS), remainder=StandardScaler())
        local = make_pipeline(columns, final).fit(training, target)
        joblib.dump(local, folder / "model.joblib")
        start = cpu_seconds()
        remote = open_in_environment(environment, options, folder / "model.joblib", folder).model
        print(f"{name}: the worker starts in {cpu_seconds() - start:.1f} s")
        for method in ("lime", "kernel_shap"):
            here, there, difference = compared(local, remote, training, method)
            ratios.append(there / here)
            print(
                f"  {method:<12}{here:6.2f} s here,{there:6.2f} s there, ratio {ratios[-1]:.2f} "
                f"(at most {CEILING}), values differ by {difference:.0e}"
            )
        remote.worker.close()
    return int(max(ratios) > CEILING)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
        sys.exit(main(Path(scratch)))
