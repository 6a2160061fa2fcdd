"""Erasing one person from a store of 100 audits, one of them of 100,000 rows.

.venv/bin/python benchmarks/erasure.py

The person is among the audited rows of all 100, and no two audits share their data.
"""

import resource
import sys
import tempfile
from pathlib import Path

import joblib
import pandas as pd
from commands import measure, write_spec
from sklearn.linear_model import LogisticRegression

import woe_lib
from woe_lib.flows.auditing import run_audit
from woe_lib.progress import Progress
from woe_lib.spec.file import read_spec
from woe_lib.store.layout import Store
from woe_lib.tasks.execution.pool import Pool
from woe_lib.tasks.execution.session import Session

AUDITS, ROWS, FEW_ROWS, MOST_SECONDS = 100, 100_000, 50, 60
PERSON = "APP-0000007"


def build(folder: Path, store: Store) -> str:
    """Returns the id of the large audit. It comes last, and alone has a stored report."""
    spec = write_spec(
        folder,
        ROWS,
        data={"training": "training.parquet", "audit": "month.parquet", "id": "id"},
        model={"path": "model.joblib"},
        runs=10,
        explainers={"shap": {"method": "linear_shap"}},
        hypotheses={"stability": {"top_k": 4}},
    )
    training = pd.read_parquet(folder / "training.parquet")
    target = training.pop("y")
    joblib.dump(LogisticRegression().fit(training, target), folder / "model.joblib")
    table = pd.read_parquet(folder / "audit.parquet").assign(
        id=[f"APP-{n:07}" for n in range(ROWS)]
    )
    with Pool(1) as pool:
        for month in range(1, AUDITS + 1):
            some = [7, *range(month * FEW_ROWS + 1, (month + 1) * FEW_ROWS)]
            (table if month == AUDITS else table.iloc[some]).to_parquet(folder / "month.parquet")
            session = Session(pool, Progress())
            outcome = run_audit(session, read_spec(spec), store, page=month == AUDITS)
    return outcome.audit_id


def timed(store: Store, *arguments: str) -> float:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    seconds, peak = measure(*arguments, "--store", store.root)
    used = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    print(
        f"| `woe {arguments[0]}` | {seconds:.1f} s | {used:.1f} s | {peak / 1e6:,.0f} MB |",
        flush=True,
    )
    return seconds


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        store = Store.open(Path(scratch, "store"))
        large = build(Path(scratch), store)
        print("| Command | Wall time | CPU time | Memory |\n|---|--:|--:|--:|")
        timed(store, "sign", large, "--by=Validator", "--decision=approve", "--note=Fine")
        seconds = timed(store, "erase", PERSON, "--by=Privacy", "--yes")
        timed(store, "verify")
        query = "select count(*), count(*) filter (row_id = ?) from audited_rows"
        left = woe_lib.connect(store.root).execute(query, [PERSON]).fetchall()
    assert left == [(ROWS - 1 + (AUDITS - 1) * (FEW_ROWS - 1), 0)]
    if seconds > MOST_SECONDS:
        sys.exit(f"Erasing took over {MOST_SECONDS} s.")


if __name__ == "__main__":
    main()
