"""TreeSHAP beside shap and its rivals: CPU time on one thread, with loading the trees included.

Arguments keep only the lines whose title holds one of them. `woodelf-explainer` and shapiq's
quadrature TreeSHAP, which needs Python 3.12, are timed where they are installed.
"""

import gc
import importlib.util
import io
import sys
import time
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from functools import partial
from operator import itemgetter
from typing import Any, NamedTuple

import catboost
import lightgbm
import numpy as np
import pandas as pd
import shap
import xgboost
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from threadpoolctl import threadpool_limits

import woe_lib

TRAINING_ROWS = 5000
SAMPLE_SECONDS = 0.4
REPEATS = 3

MODELS: dict[str, Callable[[], Any]] = {
    "XGBoost, depth 6": lambda: xgboost.XGBClassifier(n_estimators=100, max_depth=6, n_jobs=1),
    "LightGBM, 31 leaves": lambda: lightgbm.LGBMClassifier(n_jobs=1, verbose=-1),
    "LightGBM, 63 leaves": lambda: lightgbm.LGBMClassifier(num_leaves=63, n_jobs=1, verbose=-1),
    "CatBoost, depth 6": lambda: catboost.CatBoostClassifier(
        iterations=100, thread_count=1, verbose=0, allow_writing_files=False
    ),
    "forest, depth 8": lambda: RandomForestClassifier(max_depth=8, random_state=0),
    "forest, full depth": lambda: RandomForestClassifier(random_state=0),
}


class Line(NamedTuple):
    model: str
    features: int
    rows: int
    background: int | None
    floor: int

    @property
    def title(self) -> str:
        size = f"{self.features} features, {self.rows:,} rows"
        return f"{self.model}, {size}, background {self.background or 'none'}"


LINES = [
    Line(model, features, rows, background, floor)
    for model, features, rows, floors in [
        ("XGBoost, depth 6", 20, 20_000, (60, 12)),
        ("LightGBM, 31 leaves", 36, 20_000, (80, 10)),
        ("LightGBM, 63 leaves", 36, 20_000, (50, 10)),
        ("CatBoost, depth 6", 20, 20_000, (200, 3)),
        ("forest, depth 8", 20, 5000, (80, 15)),
        ("forest, full depth", 20, 500, (10, 8)),
    ]
    for background, floor in zip((100, None), floors, strict=True)
]


def timed(call: Callable[[], Any]) -> tuple[float, Any]:
    gc.collect()  # Or one side pays for a sweep of all that was imported.
    start = time.process_time()
    result = call()
    return time.process_time() - start, result


def scaled(explain: Callable[[Any], Any], rows: Any) -> tuple[float, Any]:
    """Seconds for all `rows` at the pace of a sample of them, and that sample's values."""
    size = 16
    while True:
        seconds, values = timed(lambda: explain(rows[:size]))  # noqa: B023
        if seconds > SAMPLE_SECONDS or size >= len(rows):
            return seconds * len(rows) / len(values), values
        size *= 4


def rivals(model: Any, rows: Any, background: Any) -> dict[str, float]:
    """Seconds for each other library that explains this booster."""
    seconds: dict[str, float] = {}
    if isinstance(model, xgboost.XGBModel):

        def own(some: Any) -> Any:
            return model.get_booster().predict(xgboost.DMatrix(some), pred_contribs=True)

    elif isinstance(model, lightgbm.LGBMModel):
        own = partial(model.booster_.predict, pred_contrib=True, num_threads=1)
    else:
        return seconds
    if background is None:
        seconds["its own"], _ = scaled(own, rows)
    if importlib.util.find_spec("woodelf"):
        from woodelf import WoodelfExplainer

        frame = pd.DataFrame(rows).add_prefix("f")
        pool = None if background is None else pd.DataFrame(background).add_prefix("f")
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
            seconds["woodelf"], _ = timed(lambda: WoodelfExplainer(model, pool).shap_values(frame))
    installed = importlib.util.find_spec("shapiq")
    if background is None and installed and importlib.util.find_spec("shapiq.tree.quadrature"):
        from shapiq import TreeExplainer

        loading, quadrature = timed(lambda: TreeExplainer(model, backend="shapiq"))
        loading += timed(lambda: quadrature.explain(rows[0]))[0]  # The first call builds it.
        seconds["shapiq"] = loading + scaled(quadrature.explain_X, rows)[0]
    return seconds


def measure(line: Line) -> tuple[float, float, dict[str, float], float]:
    """Seconds for shap, for us and for the rivals, and the largest difference from shap."""
    x, y = make_classification(
        TRAINING_ROWS + line.rows, line.features, n_informative=10, random_state=0
    )
    training, rows = x[:TRAINING_ROWS], x[TRAINING_ROWS:]
    model = MODELS[line.model]().fit(training, y[:TRAINING_ROWS])

    def ours(some: Any) -> woe_lib.Runs:
        options = {"output": 1, "background": line.background}
        return woe_lib.explain(model, training, some, "tree_shap", 1, **options)

    ours(rows[:1])  # Compiled code is loaded before the clock starts. Nothing else is kept.
    seconds, runs = sorted((timed(lambda: ours(rows)) for _ in range(REPEATS)), key=itemgetter(0))[
        REPEATS // 2
    ]
    assert runs.engine == "tree_tables"
    background = training[runs.background_rows[0]] if line.background else None
    loading, library = timed(lambda: shap.TreeExplainer(model, background))
    explaining, values = scaled(
        lambda some: library.shap_values(some, check_additivity=False), rows
    )
    expected = values[..., 1] if values.ndim == 3 else values
    difference = float(np.abs(runs.values[: len(expected), 0] - expected).max())
    return loading + explaining, seconds, rivals(model, rows, background), difference


def main() -> int:
    print("CPU seconds. All but woe-audit and woodelf are timed on a sample and scaled up.\n")
    print("| Work | shap | woe-audit | Ratio | Floor | Rivals | Largest difference |")
    print("|---|--:|--:|--:|--:|---|--:|")
    missed = False
    for line in LINES:
        if sys.argv[1:] and not any(part in line.title for part in sys.argv[1:]):
            continue
        with threadpool_limits(1):
            stock, ours, others, difference = measure(line)
        named = ", ".join(f"{name} {seconds:.1f}" for name, seconds in others.items())
        cells = f"{stock:,.1f} | {ours:.2f} | {stock / ours:,.1f}x | {line.floor}x | {named}"
        print(f"| {line.title} | {cells} | {difference:.0e} |", flush=True)
        beaten = min(others.values(), default=np.inf) < ours
        missed |= stock / ours < line.floor or beaten or difference > 1e-4
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
