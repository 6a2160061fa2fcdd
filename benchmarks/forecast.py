"""The budget forecast beside a real audit at 4 times the budget, on the paper's four data sets.

.venv/bin/python benchmarks/forecast.py DATA_FOLDER
"""

import json
import sys
import tempfile
from pathlib import Path
from typing import Any

from commands import measure

import woe_lib
from woe_lib.flows.paper.datasets import CHURN, DIABETES, HEART, MOBILE, PublicData

COMPARISON = """
    with named as (select audit_id, name from audits)

    select explainer, forecast.samples, now.agreement, forecast.agreement, later.agreement
    from (from named join forecast using (audit_id) where name = 'now' and factor = 4) as forecast
    join verdicts as now using (audit_id, explainer)
    join (from named join verdicts using (audit_id) where name = 'later') as later using (explainer)
    order by explainer
"""


def compare(dataset: PublicData, data: Path, folder: Path) -> list[tuple[Any, ...]]:
    def audit(name: str, **changes: Any) -> None:
        section = {"training": str(data.absolute() / dataset.file), **dataset.options}
        spec = {"name": name, "data": section, "model": {"train": "random_forest"}, **changes}
        (folder / "audit.yaml").write_text(json.dumps(spec))
        measure("audit", folder / "audit.yaml", "--no-prefect", "--store", folder / "store")

    audit("now")
    budgets = woe_lib.connect(folder / "store").sql(
        "select explainer, method, samples from explainers"
    )
    audit(
        "later", explainers={e: {"method": m, "samples": 4 * n} for e, m, n in budgets.fetchall()}
    )
    return woe_lib.connect(folder / "store").sql(COMPARISON).fetchall()


def main(data: Path) -> bool:
    print("| Data | Explainer | Agreement now | 4x samples | Forecast | Measured | Error |")
    print("|---|---|--:|--:|--:|--:|--:|")
    worst = 0.0
    for dataset in (DIABETES, HEART, MOBILE, CHURN):
        with tempfile.TemporaryDirectory() as scratch:
            for name, samples, now, forecast, later in compare(dataset, data, Path(scratch)):
                worst = max(worst, abs(forecast - later))
                cells = f"{samples:,} | {forecast:.3f} | {later:.3f} | {forecast - later:+.3f}"
                print(f"| {dataset.name} | {name} | {now:.3f} | {cells} |", flush=True)
    return worst <= 0.05


if __name__ == "__main__":
    sys.exit(0 if main(Path(sys.argv[1])) else 1)
