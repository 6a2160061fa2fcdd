"""A small customer table, and short ways to load it."""

import numpy as np
import pandas as pd

from woe_lib.checks.check import findings_of
from woe_lib.data.columns.cells import ColumnReader
from woe_lib.data.columns.inputs import ModelInputs
from woe_lib.data.dataset import Loading, load_dataset
from woe_lib.data.read.sources import read_source
from woe_lib.data.read.table import Hints
from woe_lib.spec.data import DataOptions


def customers(n=200, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "age": rng.integers(18, 80, n),
            "income": np.where(np.arange(n) % 10 == 3, np.nan, rng.uniform(900, 9000, n)),
            "home city": rng.choice(["Köln", "São Paulo", "None", "NA"], n),
            "member": rng.random(n) < 0.5,
            "left": np.where(np.arange(n) % 4 == 0, "yes", "no"),
        }
    )


def read(folder, source, *, columns=None, names=(), missing=()):
    """Every column of a source, typed."""
    table = read_source(source, folder, Hints(columns, names))
    cells = ColumnReader(table, missing)
    return pd.DataFrame({name: cells.read(name) for name in table.columns})


def read_csv_text(folder, text, **options):
    (folder / "t.csv").write_bytes(text.encode())
    return read(folder, "t.csv", **options)


def load(folder, training, audit=None, *, inputs=None, trains=False, rows="all", seed=0, **data):
    """Load frames by way of CSV files, or sources that are already there."""
    for key, source in {"training": training, "audit": audit}.items():
        data[key] = source
        if isinstance(source, pd.DataFrame):
            data[key] = f"{key}.csv"
            source.to_csv(folder / data[key], index=False)
    hooks = ("predict", "background_where", "check_width", "copies")
    given = {key: data.pop(key) for key in hooks if key in data}
    asked = Loading(trains=trains, rows=rows, seed=seed, **given)
    return load_dataset(DataOptions(**data), folder, inputs or ModelInputs(), asked)


def finding(dataset, code):
    (found,) = [finding for finding in findings_of(dataset.checks) if finding.code == code]
    return found
