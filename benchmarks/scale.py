"""Whole LIME audits of 10,000 and 100,000 rows, on one worker and two.

.venv/bin/python benchmarks/scale.py [ROWS]
"""

import sys
import tempfile
import time
from pathlib import Path

from commands import measure, write_spec

import woe_lib

SUMMARIES = {
    "rows by verdict": "select verdict, count(*), avg(agreement) from evidence group by all",
    "mean attribution by feature": "select feature, avg(abs(value)) from attributions group by all",
}


def audit(folder: Path, rows: int, workers: int) -> float:
    spec = write_spec(folder, rows, explainers={"lime": {"method": "lime"}})
    store = folder / f"store-{rows}-{workers}"
    seconds, peak = measure("audit", spec, "--store", store, "--workers", workers)
    size = sum(file.stat().st_size for file in store.rglob("*") if file.is_file())
    (report,) = store.glob("audits/*/report.html")
    cells = f"{seconds:,.0f} s | {peak / 1e6:,.0f} MB | {size / 1e6:,.0f} MB"
    print(f"| {rows:,} | {workers} | {cells} | {report.stat().st_size / 1e6:.2f} MB |", flush=True)
    return seconds


def main(rows: int) -> None:
    print("| Rows | Workers | Wall time | Largest process | Store | Report |")
    print("|--:|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        tenth, two, one = (audit(folder, *case) for case in [(rows // 10, 2), (rows, 2), (rows, 1)])
        print(f"\nTen times the rows: {two / tenth:.1f}x the time. Two workers: {one / two:.2f}x.")
        for title, query in SUMMARIES.items():
            began = time.perf_counter()
            woe_lib.connect(folder / f"store-{rows}-2").sql(query).fetchall()
            print(f"Query, {title}: {time.perf_counter() - began:.2f} s with connecting.")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100_000)
