"""Stock lime's gap to exact LIME as its samples grow. Draws docs/images/exact-lime.png."""

import sys
from pathlib import Path
from typing import Any

import numpy as np
from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier
from lime.lime_tabular import LimeTabularExplainer
from scipy.special import logit
from sklearn.datasets import make_classification
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits
from xgboost import XGBClassifier

import woe_lib
from woe_lib.report.style import MUTED, figure, png

IMAGE = Path(__file__).parents[1] / "docs" / "images" / "exact-lime.png"
SAMPLES = [1_000, 4_000, 16_000, 64_000]
FEATURES, ROWS = 10, 10
KEPT = {"All 10 features": 10, "num_features: 7": 7, "num_features: 3": 3}
SMALL = {"n_estimators": 20, "max_depth": 4, "random_state": 0}
MODELS = {
    "Random forest": RandomForestClassifier(**SMALL),
    "Histogram boosting": HistGradientBoostingClassifier(max_iter=20, max_depth=4),
    "XGBoost": XGBClassifier(**SMALL),
    "LightGBM": LGBMClassifier(**SMALL, verbose=-1),
    "CatBoost": CatBoostClassifier(**SMALL, verbose=0, allow_writing_files=False, thread_count=1),
    "Logistic": LogisticRegression(),
}


def measure(model: Any, x: Any, kept: int) -> tuple[list[float], list[int]]:
    """By samples: the gap on the features that both keep, and the rows that keep the same ones.

    The gap is a root mean square, as a share of that of the exact coefficients.
    """
    runs = woe_lib.explain(model, x, x[:ROWS], "exact_lime", 1, output=1, num_features=kept)
    exact = runs.values[:, 0]

    def predict(matrix: Any) -> Any:
        chance = model.predict_proba(matrix)[:, 1].astype(float)
        return logit(chance) if runs.scale == "log_odds" else chance

    gaps, same = [], []
    for samples in SAMPLES:
        lime = LimeTabularExplainer(x, mode="regression", random_state=samples)
        stock = np.zeros(exact.shape)
        for i in range(ROWS):
            found = lime.explain_instance(x[i], predict, num_features=kept, num_samples=samples)
            for feature, weight in found.local_exp[1]:
                stock[i, feature] = weight
        both = (stock != 0) & (exact != 0)
        gaps.append(float(np.linalg.norm((stock - exact)[both]) / np.linalg.norm(exact[both])))
        same.append(int((both == (exact != 0)).all(axis=1).sum()))
    return gaps, same


def main() -> int:
    x, y = make_classification(2000, FEATURES, n_informative=8, n_redundant=0, random_state=0)
    slopes = []
    print(
        f"| Model | Kept | Slope | Same features, of {ROWS} rows, at {SAMPLES} |\n|---|--:|--:|---|"
    )
    with figure(8, 3.1) as drawing:
        panels = drawing.subplots(1, len(KEPT), sharey=True)
        for panel, (title, kept) in zip(panels, KEPT.items(), strict=True):
            for name, model in MODELS.items():
                gaps, same = measure(model.fit(x, y), x, kept)
                slopes.append(np.polyfit(np.log(SAMPLES), np.log(gaps), 1)[0])
                print(f"| {name} | {kept} | {slopes[-1]:.2f} | {same} |", flush=True)
                panel.loglog(SAMPLES, gaps, marker="o", markersize=3, label=name)
            panel.loglog(SAMPLES, 8 / np.sqrt(SAMPLES), "--", color=MUTED, label="Slope -1/2")
            panel.set(title=title, xlabel="Samples")
            panel.set_xticks(SAMPLES, [f"{samples // 1000}k" for samples in SAMPLES])
            panel.set_xticks([], minor=True)
        panels[0].set_yticks([0.01, 0.03, 0.1, 0.3], ["1%", "3%", "10%", "30%"])
        panels[0].set_yticks([], minor=True)
        panels[0].set_ylabel("Stock lime's relative gap")
        drawing.legend(*panels[0].get_legend_handles_labels(), loc="outside right center")
        IMAGE.write_bytes(png(drawing, dpi=100))
    return int(np.abs(np.add(slopes, 0.5)).max() > 0.15)


if __name__ == "__main__":
    with threadpool_limits(1):
        sys.exit(main())
