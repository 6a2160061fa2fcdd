"""`runs: auto` beside fixed runs at the same cost, with LIME on the paper's four data sets.

.venv/bin/python benchmarks/looks.py DATA_FOLDER
"""

import json
import math
import sys
import tempfile
from pathlib import Path

from commands import measure

import woe_lib
from woe_lib.flows.paper.datasets import CHURN, DIABETES, HEART, MOBILE, PublicData
from woe_lib.stats.looks import REFERENCE_RUNS

ROWS = 100
TALLY = """
    select count(*), sum(runs), count(*) filter (evidence.verdict != 'undecided')
    from evidence join audits using (audit_id)
    where name = ?
"""


def audit(dataset: PublicData, data: Path, folder: Path, runs: int | str) -> tuple[int, ...]:
    """The rows audited, their counted explanations, and the rows decided."""
    spec = {
        "name": f"runs {runs}",
        "data": {"training": str(data.absolute() / dataset.file), **dataset.options},
        "model": {"train": "random_forest"},
        "rows": ROWS,
        "runs": runs,
        "explainers": {"lime": {"method": "lime"}},
    }
    (folder / "audit.yaml").write_text(json.dumps(spec))
    store = folder / "store"
    measure("audit", folder / "audit.yaml", "--no-prefect", "--workers", "1", "--store", store)
    with woe_lib.connect(store) as views:
        [tally] = views.execute(TALLY, [spec["name"]]).fetchall()
    return tally


def main(data: Path) -> bool:
    print("| Data | Rows | Explanations | Decided by `auto` | Fixed runs | Decided by those |")
    print("|---|--:|--:|--:|--:|--:|")
    better = True
    for dataset in (DIABETES, HEART, MOBILE, CHURN):
        with tempfile.TemporaryDirectory() as scratch:
            rows, counted, by_auto = audit(dataset, data, Path(scratch), "auto")
            spent = counted + rows * REFERENCE_RUNS
            runs = math.ceil(spent / rows)
            *_, by_fixed = audit(dataset, data, Path(scratch), runs)
        better &= by_auto > by_fixed
        cells = f"{rows} | {spent:,} | {by_auto} | {runs} | {by_fixed}"
        print(f"| {dataset.name} | {cells} |", flush=True)
    return better


if __name__ == "__main__":
    sys.exit(0 if main(Path(sys.argv[1])) else 1)
