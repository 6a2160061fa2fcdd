"""`woe reasons` with additive_shap on 100,000 rows of an optbinning scorecard."""

import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from commands import measure
from sklearn.datasets import make_classification

from woe_lib.models.environment.build import build_environment

TRAINING_ROWS, TABLE_ROWS, FEATURES, MOST_SECONDS = 5000, 100_000, 20, 30
FIT = """
import joblib, pandas as pd
from optbinning import BinningProcess, Scorecard
from sklearn.linear_model import LogisticRegression

x = pd.read_csv("training.csv")
y = x.pop("y")
joblib.dump(Scorecard(BinningProcess(list(x)), LogisticRegression()).fit(x, y), "card.joblib")
"""


def main(folder: Path) -> int:
    # No two rows share a value, which is the slowest case.
    x, y = make_classification(
        TRAINING_ROWS + TABLE_ROWS, FEATURES, n_informative=10, random_state=0
    )
    table = pd.DataFrame(x).add_prefix("x")
    table.assign(y=y)[:TRAINING_ROWS].to_csv(folder / "training.csv", index=False)
    table[TRAINING_ROWS:].to_parquet(folder / "table.parquet", index=False)
    (folder / "requirements.txt").write_text("optbinning==1.0.0")
    python = build_environment(folder / "requirements.txt")
    subprocess.run([python, "-W", "ignore", "-c", FIT], cwd=folder, check=True)
    spec = {
        "name": "scorecard",
        "data": {"training": "training.csv", "audit": "table.parquet", "target": "y"},
        "model": {"path": "card.joblib", "environment": "requirements.txt"},
        "output": 1,
        "explainers": {"shap": {"method": "additive_shap"}},
        "hypotheses": {"stability": {"top_k": 4}},
    }
    (folder / "spec.yaml").write_text(json.dumps(spec))
    out = folder / "out.parquet"
    flags = ["--out", out, "--workers", 2, "--store", folder / "store"]
    wall = measure("reasons", folder / "spec.yaml", *flags).seconds
    assert len(pd.read_parquet(out)) == TABLE_ROWS
    print(f"A scorecard of {FEATURES} features: woe reasons on {TABLE_ROWS:,} rows, 2 workers.")
    # CPU time cannot stand for this: the model's processes are not all waited for, nor counted.
    print(f"additive_shap: {wall:.0f} s, limit {MOST_SECONDS}.")
    return int(wall >= MOST_SECONDS)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        sys.exit(main(Path(scratch)))
