"""Each fast engine beside a plain loop over the stock library: CPU time, one thread each.

`explain` spot-checks its engine with three calls of the library, which alone cap the ratio at a
third of the loop's calls. The floors are on the ratio without those calls. Both ratios are shown.

Run `make bench`. Arguments keep only the lines whose title holds one of them.
"""

import gc
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any
from unittest.mock import patch

import numpy as np
import shap
from catboost import CatBoostClassifier
from lime.lime_tabular import LimeTabularExplainer
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits
from xgboost import XGBClassifier

import woe_lib
from woe_lib.explainers.kernel_shap import KernelShap
from woe_lib.explainers.lime_tabular import Lime
from woe_lib.explainers.permutation_shap import PermutationShap

RUNS = 50
TRAINING_ROWS = 2000
LOOP_SAMPLE = 20
METHODS = {"lime": Lime, "kernel_shap": KernelShap, "permutation_shap": PermutationShap}
MODELS: dict[str, Callable[..., Any]] = {
    "logistic": LogisticRegression,
    "XGBoost": partial(XGBClassifier, n_jobs=1),
    "CatBoost": partial(CatBoostClassifier, thread_count=1, verbose=0, allow_writing_files=False),
}


@dataclass
class Line:
    method: str
    rows: int
    features: int
    floor: int | None = None
    model: str = "forest"
    options: dict[str, Any] = field(default_factory=dict)

    @property
    def title(self) -> str:
        options = "".join(f", {key} {value}" for key, value in self.options.items())
        return f"{self.method}, {self.model}, {self.rows:,} rows, {self.features} features{options}"


LINES = [
    Line("lime", 50, 20, 100),
    Line("lime", 1000, 20, 1000),
    Line("kernel_shap", 50, 13, 300),
    Line("kernel_shap", 50, 20, 150),
    Line("kernel_shap", 50, 30, 300),
    Line("kernel_shap", 20, 20, 150, "XGBoost"),
    Line("kernel_shap", 20, 20, 30, "CatBoost"),
    Line("kernel_shap", 50, 13, 8, "forest as a function"),
    Line("lime", 1000, 20, options={"num_features": 5}),
    Line("lime", 1000, 20, model="logistic"),
    Line("kernel_shap", 50, 20, model="logistic"),
    Line("kernel_shap", 50, 20, options={"l1_reg": "num_features(10)"}),
    Line("permutation_shap", 50, 20),
]


def stock_call(line: Line, predict: Callable[..., Any], training: Any, runs: woe_lib.Runs) -> Any:
    """A function of (row, label, seed) that makes one plain call of the library."""

    def lime_call(row: Any, label: int, seed: int) -> Any:
        kept = line.options.get("num_features", len(row))
        explainer = LimeTabularExplainer(training, random_state=seed)
        explanation = explainer.explain_instance(row, predict, labels=[label], num_features=kept)
        weights = dict(explanation.local_exp[label])
        return [weights.get(j, 0.0) for j in range(len(row))]

    def shap_call(row: Any, label: int, seed: int) -> Any:
        background = training[runs.background_rows[0]]
        if line.method == "permutation_shap":
            explainer = shap.PermutationExplainer(predict, background, seed=seed)
            return explainer(row[None], silent=True).values[0, :, label]
        np.random.seed(seed)
        l1_reg = line.options.get("l1_reg", False)
        return shap.KernelExplainer(predict, background).shap_values(row, l1_reg=l1_reg)[:, label]

    return lime_call if line.method == "lime" else shap_call


def measure(line: Line) -> tuple[float, float, float, float]:
    """Seconds for the loop (scaled up), for us and for our spot check, and the largest gap."""
    x, y = make_classification(
        TRAINING_ROWS + line.rows, line.features, n_informative=line.features // 2, random_state=0
    )
    training, rows = x[:TRAINING_ROWS], x[TRAINING_ROWS:]
    kind = MODELS.get(line.model, RandomForestClassifier)
    model = kind(random_state=0).fit(training, y[:TRAINING_ROWS])

    def predict(matrix: Any) -> Any:
        return model.predict_proba(matrix)

    given = predict if "function" in line.model else model
    # Both sides load their compiled code before the clock starts.
    warm = woe_lib.explain(given, training, rows[:1], line.method, 5, 1, **line.options)
    call = stock_call(line, predict, training, warm)
    call(rows[0], 0, 0)

    stock, checks = METHODS[line.method].stock, []

    def timed_stock(*arguments: Any) -> Any:
        start = time.process_time()
        values = stock(*arguments)
        checks.append(time.process_time() - start)
        return values

    gc.collect()  # Or one side pays for a sweep of all that was imported.
    start = time.process_time()
    with patch.object(METHODS[line.method], "stock", timed_stock):
        runs = woe_lib.explain(given, training, rows, line.method, RUNS, **line.options)
    checking = sum(checks[:3])  # Any further call is the engine's own.
    ours = time.process_time() - start - checking

    call = stock_call(line, predict, training, runs)
    gc.collect()
    start = time.process_time()
    expected = [call(rows[i], runs.class_labels[i], runs.seeds[i]) for i in range(LOOP_SAMPLE)]
    loop = (time.process_time() - start) / LOOP_SAMPLE * line.rows * RUNS
    sampled = runs.values[range(LOOP_SAMPLE), range(LOOP_SAMPLE)]
    return loop, ours, checking, float(np.abs(sampled - expected).max())


def main() -> int:
    print(f"CPU seconds for {RUNS} runs. The loop is timed on {LOOP_SAMPLE} calls and scaled up.\n")
    print(
        "| Work | Stock loop | woe-audit | Ratio | Floor | With spot check | Largest difference |"
    )
    print("|---|--:|--:|--:|--:|--:|--:|")
    missed = False
    for line in LINES:
        if sys.argv[1:] and not any(part in line.title for part in sys.argv[1:]):
            continue
        with threadpool_limits(1):
            loop, ours, checking, difference = measure(line)
        floor = f"{line.floor}x" if line.floor else ""
        cells = f"{loop:,.0f} | {ours:.2f} | {loop / ours:,.0f}x | {floor}"
        cells += f" | {loop / (ours + checking):,.0f}x | {difference:.0e}"
        print(f"| {line.title} | {cells} |", flush=True)
        allowed = 1e-6 if line.model == "XGBoost" else 1e-9  # It adds in single precision.
        missed |= loop / ours < (line.floor or 0) or difference > allowed
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
