"""How often a lender's top four adverse reasons hold, under each kind of variation.

    .venv/bin/python benchmarks/adverse_action.py TAIWAN.csv GERMAN.csv

The files are UCI's "default of credit card clients", saved as CSV with its row of labels above the
header, and "Statlog (German credit)" with no header. It ends by timing a large nudged audit.
"""

import json
import sys
import tempfile
from pathlib import Path
from typing import Any

import joblib
import pandas as pd
from commands import measure
from xgboost import XGBClassifier

import woe_lib

VARIED = {
    "The explainer's seed": None,
    "Inputs, by 1% of rank": {"input": 0.01},
    "Inputs, by 2%": {"input": 0.02},
    "Inputs, by 5%": {"input": 0.05},
    "The training seed": {"model": "seed"},
    "A bootstrap of the training rows": {"model": "bootstrap"},
}
REASONS = {"reference": "unvaried", "top_k": 4, "sign": "positive"}


def prepare(folder: Path, features: pd.DataFrame, defaulted: pd.Series) -> dict[str, Any]:
    """XGBoost on 70% of the rows, and a spec for the riskiest quarter of the others."""
    folder.mkdir()
    table = features.assign(defaulted=defaulted.astype(int)).sample(frac=1, random_state=0)
    training, audit = table[: len(table) * 7 // 10], table[len(table) * 7 // 10 :]
    model = XGBClassifier(
        n_estimators=100, max_depth=4, learning_rate=0.1, subsample=0.8, colsample_bytree=0.8
    )
    joblib.dump(model.fit(training[features.columns], training["defaulted"]), folder / "model.pkl")
    for name, part in {"training": training, "audit": audit, "all": table}.items():
        part.to_parquet(folder / f"{name}.parquet", index=False)
    cut = pd.Series(model.predict_proba(audit[features.columns])[:, 1]).quantile(0.75)
    data = {"training": "training.parquet", "audit": "audit.parquet", "target": "defaulted"}
    data["where"] = f"prediction > {cut}"
    return {"name": "declines", "data": data, "model": {"path": "model.pkl"}, "output": 1}


def audit(folder: Path, spec: dict[str, Any], store: str, *options: str) -> float:
    (folder / "audit.yaml").write_text(json.dumps(spec))
    return measure("audit", folder / "audit.yaml", "--store", folder / store, *options).seconds


def agreements(folder: Path, spec: dict[str, Any]) -> dict[tuple[str, str], float]:
    varied = [name for name, vary in VARIED.items() if vary]
    hypotheses = {
        "same": REASONS | {"explainers": varied},
        "three": REASONS | {"explainers": varied, "match": "any", "at_least": 3},
        "seed": REASONS | {"reference": "mean", "explainers": [next(iter(VARIED))]},
    }
    explainers = {name: {"method": "tree_shap", "vary": vary} for name, vary in VARIED.items()}
    sizes = {"rows": 75, "runs": 20, "explainers": explainers, "hypotheses": hypotheses}
    audit(folder, spec | sizes, "store", "--no-prefect")
    lines = woe_lib.connect(folder / "store").sql(
        "select explainer, hypothesis, agreement from verdicts"
    )
    return {(name, "same" if h == "seed" else h): found for name, h, found in lines.fetchall()}


def main(taiwan_file: str, german_file: str) -> None:
    taiwan, german = pd.read_csv(taiwan_file, header=1), pd.read_csv(german_file, header=None)
    coded = (
        german.iloc[:, :-1]
        .add_prefix("x")
        .apply(
            lambda column: (
                column if column.dtype.kind == "i" else pd.factorize(column, sort=True)[0]
            )
        )
    )
    categories = [f"x{at}" for at in german.select_dtypes(exclude="number")]
    with tempfile.TemporaryDirectory() as scratch:
        first, second = Path(scratch, "taiwan"), Path(scratch, "german")
        specs = {
            first: prepare(first, taiwan.iloc[:, 1:-1], taiwan.iloc[:, -1]),
            second: prepare(second, coded, german.iloc[:, -1] == 2),
        }
        specs[first]["data"]["categorical"] = ["EDUCATION", "MARRIAGE"]
        specs[second]["data"]["categorical"] = categories
        found = [agreements(folder, spec) for folder, spec in specs.items()]
        print("| What varied | Taiwan default | German credit | Three of the four kept |")
        print("|---|--:|--:|--:|")
        for name, vary in VARIED.items():
            same = " | ".join(f"{each[name, 'same']:.2f}" for each in found)
            three = ", ".join(f"{each[name, 'three']:.2f}" for each in found) if vary else ""
            print(f"| {name} | {same} | {three} |", flush=True)

        large = specs[first] | {
            "rows": 5000,
            "runs": 50,
            "explainers": {"nudged": {"method": "tree_shap", "vary": {"input": 0.02}}},
            "hypotheses": {"same": REASONS},
        }
        large["data"]["audit"] = "all.parquet"
        seconds = audit(first, large, "large")
        print(f"\n5,000 declined rows x 50 nudged runs, with a temporary server: {seconds:.0f} s")


if __name__ == "__main__":
    main(*sys.argv[1:])
