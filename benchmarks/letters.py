"""Checks a million letters for a 100-tree booster, beside the booster's own contributions.

    .venv/bin/python benchmarks/letters.py

Exits 1 if that takes over 3 minutes, a process passes 1.5 GB, or a clean letter is listed.
"""

import json
import sys
import tempfile
import time
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from commands import measure
from lightgbm import LGBMClassifier
from sklearn.datasets import make_classification

import woe_lib

TRAINING, DRAWN, LETTERS, FAULTY = 5000, 20_000, 1_000_000, 20
MOST_SECONDS, MOST_BYTES = 180, 1.5e9


def main(folder: Path) -> bool:
    x, y = make_classification(TRAINING + DRAWN, 20, n_informative=10, random_state=0)
    table = pd.DataFrame(x).add_prefix("x")
    model = LGBMClassifier(num_leaves=16, n_jobs=1, verbose=-1).fit(table[:TRAINING], y[:TRAINING])
    joblib.dump(model, folder / "model.joblib")
    table[:TRAINING].to_parquet(folder / "training.parquet")
    # The booster's own contributions are slow, so the letters of some rows are repeated.
    start, rows = time.process_time(), table[TRAINING:]
    effects = model.predict(rows, pred_contrib=True)[:, :-1]
    own = (time.process_time() - start) * LETTERS / DRAWN
    order, columns = (-effects).argsort(axis=1)[:, :4], [f"reason_{n}" for n in range(1, 5)]
    names = np.where(
        np.take_along_axis(effects, order, 1) > 0, table.columns.to_numpy()[order], None
    )
    month = rows.join(pd.DataFrame(names, rows.index, columns)).dropna(subset="reason_1")
    month = month.sample(LETTERS, replace=True, random_state=0, ignore_index=True)
    month.loc[: FAULTY - 1, "reason_1"] = "no such reason"
    month.to_parquet(folder / "month.parquet")
    del month
    spec = {
        "name": "letters",
        "data": {"training": "training.parquet", "audit": "month.parquet"},
        "model": {"path": "model.joblib"},
        "output": 1,
        "explainers": {"issued": {"method": "tree_shap"}},
        "hypotheses": {"letters": {"reference": {"columns": columns}, "sign": "positive"}},
    }
    (folder / "audit.yaml").write_text(json.dumps(spec))
    store = folder / "store"
    used = measure("audit", folder / "audit.yaml", "--no-prefect", "--workers", 2, "--store", store)
    [(listed,)] = (
        woe_lib.connect(store).sql("select count(distinct row_id) from wrong_reasons").fetchall()
    )
    print(
        f"{LETTERS:,} letters: {used.seconds:.0f} s, {used.seconds / own:.2f} of the time of "
        f"LightGBM's own contributions on one core, {used.peak_bytes / 1e9:.2f} GB. "
        f"{listed} listed, of {FAULTY} planted."
    )
    return bool(used.seconds <= MOST_SECONDS and used.peak_bytes <= MOST_BYTES and listed == FAULTY)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(0 if main(Path(scratch)) else 1)
