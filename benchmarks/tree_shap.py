"""TreeSHAP beside shap and its rivals: CPU time on one thread, with loading the trees included.

Arguments keep only the lines whose title holds one of them. `woodelf-explainer` is timed where
it is installed.
"""

import gc
import importlib.util
import sys
import time
from collections.abc import Callable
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
FEATURES = 20
SAMPLE_SECONDS = 2

MODELS: dict[str, Callable[[], Any]] = {
    "XGBoost, depth 6": lambda: xgboost.XGBClassifier(n_estimators=100, max_depth=6, n_jobs=1),
    "LightGBM, 31 leaves": lambda: lightgbm.LGBMClassifier(n_jobs=1, verbose=-1),
    "CatBoost, depth 6": lambda: catboost.CatBoostClassifier(
        iterations=100, thread_count=1, verbose=0, allow_writing_files=False
    ),
    "forest, depth 8": lambda: RandomForestClassifier(max_depth=8, random_state=0),
    "forest, full depth": lambda: RandomForestClassifier(random_state=0),
}


class Line(NamedTuple):
    model: str
    rows: int
    background: int | None
    floor: int = 1
    rivals: bool = False

    @property
    def title(self) -> str:
        return f"{self.model}, {self.rows:,} rows, background {self.background or 'none'}"


LINES = [
    Line("XGBoost, depth 6", 20_000, 100, 60, rivals=True),
    Line("XGBoost, depth 6", 20_000, None, 12, rivals=True),
    *(
        Line(model, 500 if "full" in model else 20_000 if "forest" not in model else 5000, size)
        for model in list(MODELS)[1:]
        for size in (100, None)
    ),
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
        if seconds > SAMPLE_SECONDS / 2 or size >= len(rows):
            return seconds * len(rows) / len(values), values
        size *= 4


def rivals(model: Any, rows: Any, background: Any) -> dict[str, float]:
    seconds = {}
    if background is None:
        booster = model.get_booster()
        seconds["pred_contribs"], _ = scaled(
            lambda some: booster.predict(xgboost.DMatrix(some), pred_contribs=True), rows
        )
    if importlib.util.find_spec("woodelf"):
        from woodelf import WoodelfExplainer

        names = [f"f{j}" for j in range(FEATURES)]
        pool = None if background is None else pd.DataFrame(background, columns=names)
        frame = pd.DataFrame(rows, columns=names)
        seconds["woodelf"], _ = timed(lambda: WoodelfExplainer(model, pool).shap_values(frame))
    return seconds


def measure(line: Line) -> tuple[float, float, dict[str, float], float]:
    """Seconds for shap, for us and for the rivals, and the largest difference from shap."""
    x, y = make_classification(
        TRAINING_ROWS + line.rows, FEATURES, n_informative=10, random_state=0
    )
    training, rows = x[:TRAINING_ROWS], x[TRAINING_ROWS:]
    model = MODELS[line.model]().fit(training, y[:TRAINING_ROWS])

    def ours(some: Any) -> woe_lib.Runs:
        options = {"output": 1, "background": line.background}
        return woe_lib.explain(model, training, some, "tree_shap", 1, **options)

    ours(rows[:1])  # Compiled code is loaded before the clock starts. Nothing else is kept.
    seconds, runs = timed(lambda: ours(rows))
    assert runs.engine == "tree_tables"
    background = training[runs.background_rows[0]] if line.background else None
    loading, library = timed(lambda: shap.TreeExplainer(model, background))
    explaining, values = scaled(
        lambda some: library.shap_values(some, check_additivity=False), rows
    )
    expected = values[..., 1] if values.ndim == 3 else values
    difference = float(np.abs(runs.values[: len(expected), 0] - expected).max())
    others = rivals(model, rows, background) if line.rivals else {}
    return loading + explaining, seconds, others, difference


def main() -> int:
    print("CPU seconds. shap and pred_contribs are timed on a sample of the rows and scaled up.\n")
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
