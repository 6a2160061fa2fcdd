"""How long each page of the web app takes, with 50 models, 1,000 audits and one of 100,000 rows.

    .venv/bin/python benchmarks/pages.py [FOLDER]

The store is made by copying one real audit's tables, and each copy gets a table of 4,000 ids of its
own for the search. It is kept in FOLDER, if one is given. The exit code is 1 if a page's first
request takes longer than its limit, which is for an idle machine.
"""

import secrets
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import httpx
import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from woe_lib.audit.data import Data, WholeTable
from woe_lib.flows.web.serving import serving_app
from woe_lib.store.access import make_folder
from woe_lib.store.history import completed_audits
from woe_lib.store.layout import FORMAT, AuditFolder, Store
from woe_lib.store.manifests import write_manifest

MODELS, AUDITS, REAL_ROWS, LARGE_ROWS = 50, 1000, 100, 100_000
COUNTS = ("row_count", "supported", "undecided", "contradicted", "degenerate", "not_applicable")
TABLE_ROWS, SOUGHT = 4_000, "A-Complaint"
Tables = dict[str, pa.Table]


def tables_of(folder: AuditFolder) -> Tables:
    return {file.stem: pq.read_table(file) for file in folder.results.glob("*.parquet")}


def changed(table: pa.Table, **values: Any) -> pa.Table:
    for name, value in values.items():
        field = table.field(name)
        whole = isinstance(value, pa.Array | pa.ChunkedArray)
        column = value if whole else pa.repeat(pa.scalar(value, field.type), len(table))
        table = table.set_column(table.column_names.index(name), field, column)
    return table


def with_table(store: Store, tables: Tables, ids: list[str]) -> Tables:
    """With an audited table of its own, which holds these ids."""
    folder = make_folder(store.cache / f"data-{secrets.token_hex(16)}")
    Data(folder).write(WholeTable.PREFIX + "ids", pd.DataFrame({"row_id": ids, "meets": True}))
    write_manifest(folder, folder.name)
    parts = tables["parts"]
    named = pc.if_else(pc.equal(parts["kind"], "table"), folder.name, parts["folder"])
    return tables | {"parts": changed(parts, folder=named)}


def copy_audit(store: Store, tables: Tables, started: datetime, **facts: Any) -> str:
    """`facts` are columns of `audits`."""
    folder = store.located(f"{started:%Y%m%d-%H%M%S}-{secrets.token_hex(3)}")
    folder.results.mkdir(parents=True)
    times = {"started_at": started, "finished_at": started, "as_of": started.date()}
    for name, table in (tables | {"audits": changed(tables["audits"], **times, **facts)}).items():
        pq.write_table(
            changed(table, audit_id=folder.audit_id), folder.table(name), compression="zstd"
        )
    write_manifest(folder.results, folder.audit_id, format=FORMAT)
    return folder.audit_id


def multiplied(tables: Tables, times: int) -> Tables:
    """With each row repeated under new ids, and noise that keeps the files at their real size."""
    random, larger = np.random.default_rng(0), {}

    def noisy(numbers: pa.Array) -> pa.Array:
        return pc.multiply(numbers, pa.array(random.uniform(0.99, 1, len(numbers))))

    for name, table in tables.items():
        if "row_id" in table.column_names:
            lines = np.arange(len(table) * times)
            table = table.take(lines // times).combine_chunks()
            copies = pa.array(lines % times).cast(pa.string())
            table = changed(table, row_id=pc.binary_join_element_wise(table["row_id"], copies, "-"))
            for column in {"number", "prediction", "margin", "pca_1", "pca_2"} & {
                *table.column_names
            }:
                table = changed(table, **{column: noisy(table[column].combine_chunks())})
            for column in {"shares", "contributions"} & {*table.column_names}:
                lists = table[column].combine_chunks()
                again = pa.ListArray.from_arrays(lists.offsets, noisy(lists.flatten()))
                table = changed(table, **{column: again.cast(lists.type)})
        counts = {*COUNTS} & {*table.column_names}
        larger[name] = changed(table, **{key: pc.multiply(table[key], times) for key in counts})
    return larger


def fabricate(folder: Path, store: Store) -> None:
    from commands import measure, write_spec

    explainers = {"lime": {"method": "lime", "samples": 500}, "shap": {"method": "tree_shap"}}
    changes = {"explainers": explainers, "runs": 20, "schedule": "0 6 * * mon"}
    hypotheses = {"stability": {"reference": "mean", "top_k": 4}}
    spec = write_spec(folder, REAL_ROWS, **changes, hypotheses=hypotheses)
    measure("audit", spec, "--store", store.root, "--no-prefect", "--workers", 1)
    tables, now = tables_of(store.folders()[0]), datetime.now(UTC)
    for number in range(1, AUDITS - 1):
        name = f"model {number % MODELS}" if number % MODELS else "benchmark"
        ids = [f"A{number:04}-{at:05}" for at in range(TABLE_ROWS)]
        own = with_table(store, tables, [*ids[1:], SOUGHT] if name == "model 1" else ids)
        copy_audit(store, own, now - timedelta(weeks=number // MODELS, hours=1), name=name)
    large = multiplied(tables, LARGE_ROWS // REAL_ROWS)
    copy_audit(store, with_table(store, large, large["audited_rows"]["row_id"].to_pylist()), now)


def addresses(store: Store) -> dict[str, tuple[str, float]]:
    """Each page's address, and the seconds that its first request may take."""
    *_, small, large = (line.audit_id for line in completed_audits(store, "benchmark"))
    row = pq.read_table(store.located(large).table("audited_rows"))["row_id"][-1].as_py()
    audit = f"/audits/{large}"
    return {
        "Portfolio": ("/", 0.44),
        f"Report, {REAL_ROWS} rows": (f"/audits/{small}", 0.89),
        f"Report, {LARGE_ROWS:,} rows": (audit, 0.12),
        f"Report, {LARGE_ROWS:,} rows, drawn afresh": (f"{audit}/downloads/report.html", 1.7),
        "Rows": (f"{audit}/rows", 0.51),
        "Rows, searched": (f"{audit}/rows?search=7-7", 0.51),
        "Rows, sorted, last page": (f"{audit}/rows?sort=-reasons&page=9999", 1),
        "One row": (f"{audit}/rows/{row}", 0.58),
        "History": (f"{audit}/history", 0.27),
        "Comparison": (f"/compare/{small}/{large}", 0.39),
        "Sign-off": (f"{audit}/sign", 0.05),
        "Search of every audit": (f"/find?id={SOUGHT.lower()}", 1),
    }


def main(folder: Path) -> bool:
    if not (store := Store.open(folder / "store")).exists:
        fabricate(folder, store)
    pages, slow = addresses(store), []
    with (
        serving_app(store, "127.0.0.1", 0) as (url, process),
        httpx.Client(base_url=url, timeout=None, trust_env=False) as client,
    ):
        client.get("/nowhere")
        app = psutil.Process(process.pid)

        def timed(address: str) -> tuple[float, float]:
            """Once the app has finished what it does in the background."""
            while app.cpu_percent(0.3) > 5:
                pass
            used = app.cpu_times
            before, began = sum(used()[:2]), time.perf_counter()
            client.get(address).raise_for_status()
            return time.perf_counter() - began, sum(used()[:2]) - before

        print("| Page | Limit | First | Its CPU time | Again | Its CPU time |")
        print("|---|--:|--:|--:|--:|--:|")
        for page, (address, limit) in pages.items():
            times = (limit, *timed(address), *timed(address))
            print(f"| {page} | {' | '.join(f'{t:.2f} s' for t in times)} |", flush=True)
            slow += [page] if round(times[1], 2) > limit else []
        expected = f"{AUDITS // MODELS} decisions in {AUDITS:,} audits"
        if expected not in client.get(f"/find?id={SOUGHT}").text:
            raise SystemExit(f"The search did not find {expected}.")
    print(f"Over their limits: {'; '.join(slow) or 'none'}.")
    return not slow


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(0 if main(Path(sys.argv[1] if sys.argv[1:] else scratch).absolute()) else 1)
