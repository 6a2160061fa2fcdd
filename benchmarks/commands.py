"""Running `woe` as a user does, for the benchmarks that measure whole commands."""

import json
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import psutil
from sklearn.datasets import make_classification

WOE = str(Path(sys.executable).with_name("woe"))


class Measured(NamedTuple):
    seconds: float
    peak_bytes: int


def write_spec(folder: Path, rows: int, **changes: Any) -> Path:
    """A 100-tree forest, trained on 2,000 generated rows of 20 features, and `rows` to audit."""
    x, y = make_classification(2500 + rows, 20, n_informative=10, random_state=0)
    table = pd.DataFrame(x).add_prefix("x").assign(y=y)
    folder.mkdir(exist_ok=True)
    table[:2500].to_parquet(folder / "training.parquet")
    table[2500:].to_parquet(folder / "audit.parquet")
    spec = {
        "name": "benchmark",
        "data": {"training": "training.parquet", "audit": "audit.parquet", "target": "y"},
        "model": {"train": "random_forest"},
        "rows": "all",
    }
    (folder / "audit.yaml").write_text(json.dumps(spec | changes))
    return folder / "audit.yaml"


def start(*arguments: object) -> "subprocess.Popen[bytes]":
    quiet = subprocess.DEVNULL
    return subprocess.Popen([WOE, *map(str, arguments)], stdout=quiet, stderr=quiet)


def measure(*arguments: object) -> Measured:
    """Wall time, and the most resident memory of any one process, sampled 10 times a second."""
    began, process, peak = time.perf_counter(), start(*arguments), 0
    while process.poll() is None:
        with suppress(psutil.Error):
            parent = psutil.Process(process.pid)
            family = [parent, *parent.children(recursive=True)]
            peak = max(peak, *(member.memory_info().rss for member in family))
        with suppress(subprocess.TimeoutExpired):
            process.wait(0.1)
    if process.returncode:
        raise SystemExit(f"Exit code {process.returncode} from woe {' '.join(map(str, arguments))}")
    return Measured(time.perf_counter() - began, peak)
