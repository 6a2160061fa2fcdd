"""Whether the deletion test alarms on ordinary models, and what it adds to their audits.

.venv/bin/python benchmarks/deletion.py taiwan_default.csv
"""

import json
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.datasets import load_diabetes, load_wine

import woe_lib
from woe_lib.audit.cache.stage import CachedStage, produce
from woe_lib.flows.auditing import run_audit
from woe_lib.progress import Progress
from woe_lib.spec.file import read_spec
from woe_lib.store.layout import Store
from woe_lib.tasks.execution.session import Session

LIME = {"method": "lime"}
AUDITS = [
    ("taiwan", "gradient_boosting", {"lime": LIME, "tree_shap": {"method": "tree_shap"}}, 4),
    ("taiwan", "linear", {"lime": LIME, "linear_shap": {"method": "linear_shap"}}, None),
    ("wine", "random_forest", {"lime": LIME, "tree_shap": {"method": "tree_shap"}}, 2),
    ("diabetes", "linear", {"lime": LIME, "kernel_shap": {"method": "kernel_shap"}}, None),
    ("diabetes", "mlp", {"lime": LIME}, 2),
]


class Timed:
    """Computes stages in this process, and adds up each stage's CPU seconds."""

    workers = 1

    def __init__(self) -> None:
        self.seconds: Counter[str] = Counter()

    def execute(self, stage: CachedStage[Any], output: Path) -> None:
        start = time.process_time()
        produce(output, stage)
        self.seconds[stage.name] += time.process_time() - start


def main(path: str, folder: Path) -> bool:
    taiwan = pd.read_csv(path, header=1, index_col="ID")[:3000]
    tables = {
        "taiwan": taiwan.set_axis([*taiwan.columns[:-1], "target"], axis=1),
        "wine": load_wine(as_frame=True).frame,
        "diabetes": load_diabetes(as_frame=True).frame,
    }
    # What every `woe audit` pays for its imports, and only the first one here does.
    start_up, met = time.process_time(), True
    print("| Data | Model | Cut | Rows that fail, by explainer | Deletion, s | Audit, s |")
    print("|---|---|---|---|--:|--:|")
    for number, (name, model, explainers, top_k) in enumerate(AUDITS):
        tables[name].to_csv(folder / "data.csv", index=False)
        cut = {"top_k": top_k} if top_k else {"tau": 0.8}
        spec = {
            "name": name,
            "data": {"training": "data.csv", "target": "target"},
            "model": {"train": model},
            "explainers": explainers,
            "hypotheses": {"stability": {"reference": "mean", **cut}},
        }
        (folder / "audit.yaml").write_text(json.dumps(spec))
        store, timed, start = Store.open(folder / str(number)), Timed(), time.process_time()
        outcome = run_audit(Session(timed, Progress()), read_spec(folder / "audit.yaml"), store)
        whole = time.process_time() - start + start_up
        query = (
            "select explainer, countif(not matters), count(*) from deletion group by 1 order by 1"
        )
        counts = woe_lib.connect(store.root).execute(query).fetchall()
        said = ", ".join(f"`{each}` {idle} of {rows}" for each, idle, rows in counts) or "skipped"
        cells = [name, f"`{model}`", *(f"`{key}: {value}`" for key, value in cut.items()), said]
        print(
            f"| {' | '.join(cells)} | {timed.seconds['deletion']:.2f} | {whole:.1f} |", flush=True
        )
        own = (each for each in outcome.findings if each.code == "reasons_matter")
        met &= not any(each.gate and each.status == "warn" for each in own)
    return met


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(0 if main(sys.argv[1], Path(scratch)) else 1)
