"""A user's folder with data, a spec and a store, and the command line run inside it."""

import io
import json
import subprocess
import sys
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import woe_lib
from woe_lib.flows.cli.app import main

WOE = str(Path(sys.executable).with_name("woe"))
FEATURES = ["income", "debt", "age", "region", "noise"]
LOCAL = ("--no-prefect", "--workers", "1")
SPEC = {
    "name": "loans",
    "data": {"training": "loans.csv", "target": "repaid", "id": "id"},
    "model": {"train": "random_forest", "params": {"n_estimators": 5, "max_depth": 4}},
    "rows": 6,
    "runs": 20,
    "explainers": {"lime": {"method": "lime", "samples": 300}},
    "hypotheses": {"stability": {"reference": "mean", "top_k": 2}},
}


def loans(rows=300, seed=0):
    """Income decides most, then debt. `noise` decides nothing."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "id": [f"{number:05}" for number in range(rows)],
            "income": rng.normal(50, 10, rows).round(2),
            "debt": rng.normal(20, 5, rows).round(2),
            "age": rng.integers(18, 80, rows),
            "region": rng.choice(["north", "south", "west"], rows),
            "noise": rng.normal(size=rows).round(3),
        }
    )
    score = 0.3 * (frame["income"] - 50) - 0.4 * (frame["debt"] - 20) + frame["age"] / 50 - 1
    return frame.assign(repaid=np.where(score > 0, "Yes", "No"))


class Ran(NamedTuple):
    code: int
    out: str
    err: str


class Project:
    def __init__(self, folder):
        self.folder, self.store = folder, folder / "woe-store"
        self.save(loans())

    def save(self, frame, name="loans.csv"):
        frame.to_csv(self.folder / name, index=False)

    def spec(self, **changes):
        """Write the spec. `data` is merged into the usual one, and other keys replace theirs."""
        spec = SPEC | changes | {"data": SPEC["data"] | changes.get("data", {})}
        kept = {key: value for key, value in spec.items() if value is not None}
        (self.folder / "audit.yaml").write_text(json.dumps(kept))
        return "audit.yaml"

    def woe(self, *arguments):
        """Run a command in this process, which spares the imports."""
        out, err, argv, code = io.StringIO(), io.StringIO(), sys.argv, 0
        sys.argv = ["woe", *map(str, arguments)]
        try:
            with chdir(self.folder), redirect_stdout(out), redirect_stderr(err):
                main()
        except SystemExit as stop:
            code = stop.code
        finally:
            sys.argv = argv
        return Ran(code, out.getvalue(), err.getvalue())

    def start(self, *arguments, **options):
        """Run a command in a process of its own."""
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen([WOE, *arguments], cwd=self.folder, **pipes, **options)

    def audit(self, **changes):
        ran = self.woe("audit", self.spec(**changes), *LOCAL, "--json")
        assert ran.code == 0, ran.err
        return json.loads(ran.out)

    def sql(self, query, *parameters):
        with woe_lib.connect(self.store) as connection:
            return connection.execute(query, parameters).fetchall()

    def values(self, audit, explainer="lime"):
        """The ids, and the attributions as (row, run, feature) with the features sorted by name."""
        lines = self.sql(
            """
            select row_id, list(by_feature order by run) from (
                select row_id, run, list(value order by feature) as by_feature
                from attributions where audit_id = ? and explainer = ? group by all
            ) group by all order by row_id
            """,
            audit["audit_id"],
            explainer,
        )
        return [line[0] for line in lines], np.array([line[1] for line in lines])


def finding(audit, code, explainer=None):
    (found,) = [
        each
        for each in audit["findings"]
        if each["code"] == code and explainer in (None, each["explainer"])
    ]
    return found
