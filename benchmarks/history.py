"""A store with a year of daily audits, beside a store with one.

.venv/bin/python benchmarks/history.py
"""

import tempfile
import time
from pathlib import Path

from commands import measure, write_spec

import woe_lib
from woe_lib.flows.auditing import run_audit
from woe_lib.progress import Progress
from woe_lib.spec.file import read_spec
from woe_lib.sql import queries
from woe_lib.store.layout import Store
from woe_lib.store.status import statuses
from woe_lib.store.verify import verify
from woe_lib.tasks.execution.pool import Pool
from woe_lib.tasks.execution.session import Session

AUDITS = 365


def line(spec: Path, store: Store) -> None:
    cached = measure("audit", spec, "--store", store.root, "--no-prefect").seconds
    began = time.perf_counter()
    connection = woe_lib.connect(store.root)
    connected = time.perf_counter()
    connection.sql(queries("reports")["history"]).fetchall()
    times = [connected - began, time.perf_counter() - connected, cached]
    for read in (statuses, verify):
        began = time.perf_counter()
        read(store)
        times.append(time.perf_counter() - began)
    print(f"| {len(store.folders())} | {' | '.join(f'{t:.2f} s' for t in times)} |", flush=True)


def main() -> None:
    print(f"woe --help: {measure('--help').seconds:.2f} s\n")
    print("| Audits | Connecting | `history` | A cached audit | Status | Verifying |")
    print("|--:|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch, Pool(1) as pool:
        spec, store = write_spec(Path(scratch), 50), Store.open(Path(scratch, "store"))
        for count in (2, AUDITS):
            while len(store.folders()) < count - 1:
                run_audit(Session(pool, Progress()), read_spec(spec), store, page=False)
            line(spec, store)


if __name__ == "__main__":
    main()
