"""Running `woe` as a user does, for the benchmarks that measure whole commands."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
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
    """Wall time, and the most resident memory of the command or of any process under it."""
    began, process = time.perf_counter(), start(*arguments)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"This failed: woe {' '.join(map(str, arguments))}")
    unit = 1 if sys.platform == "darwin" else 1024
    return Measured(time.perf_counter() - began, usage.ru_maxrss * unit)
