"""A lender's files for the drill, and `woe init` and `woe audit` run on them."""

import atexit
import io
import json
import shutil
import sys
from contextlib import chdir, redirect_stderr, redirect_stdout
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import joblib
import numpy as np
import pandas as pd

import woe_lib
from drilling.recipes import METHODS, fit
from woe_lib.flows import sessions
from woe_lib.flows.cli.app import main
from woe_lib.report.results import load_results
from woe_lib.report.terminal import print_summary
from woe_lib.store.layout import Store
from woe_lib.tasks.execution.pool import Pool

MOST_TRAINING, MOST_APPLICANTS = 10_000, 2_000
LETTER = ["reason_1", "reason_2", "reason_3", "reason_4"]


class Outcome(NamedTuple):
    """Whether the gate opened, the code and words of the first problem, and if that is right.

    `screen` is what the command shows on a terminal.
    """

    opened: bool
    first: str
    message: str
    right: bool
    screen: str = ""


class _KeptPool(Pool):
    """A worker that outlasts each command, which spares the next one its imports."""

    def close(self) -> None:
        pass


@cache
def _one_pool(_workers: int | None = None) -> Pool:
    pool = _KeptPool(1)
    atexit.register(Pool.close, pool)
    return pool


def woe(*arguments: object) -> tuple[int, str, str]:
    """Runs a command in this process, and returns its exit code, output and errors."""
    out, err, argv, code = io.StringIO(), io.StringIO(), sys.argv, 0
    sys.argv = ["woe", *map(str, arguments)]
    try:
        with redirect_stdout(out), redirect_stderr(err), patch.object(sessions, "Pool", _one_pool):
            main()
    except SystemExit as stop:
        code = int(stop.code or 0)
    finally:
        sys.argv = argv
    return code, out.getvalue(), err.getvalue()


class Lender:
    """Fits a model on 70% of a table, and writes to the riskiest quarter of the rest.

    Each feature's code is its name with "R-" before it. The strongest number has codes for low and
    high too. The column "protected" is prohibited, and no model takes it.
    """

    def __init__(self, folder: Path, features: pd.DataFrame, target: pd.Series, kind: str) -> None:
        order = np.random.default_rng(0).permutation(len(features))
        fitted, later = np.split(order, [int(0.7 * len(order))])
        self.folder, self.kind, self.binary = folder, kind, target.nunique() == 2
        self.training = features.iloc[fitted[:MOST_TRAINING]].reset_index(drop=True)
        self.target = target.iloc[fitted[:MOST_TRAINING]].reset_index(drop=True)
        self.applicants = features.iloc[later[:MOST_APPLICANTS]].reset_index(drop=True)
        self.use(fit(kind, self.training, self.target))
        self.month = self.scored(self.applicants)
        given = self.month[LETTER].stack().str.removeprefix("R-").value_counts().index
        numbers = self.training.select_dtypes("number").nunique()
        self.strongest = [name for name in given if numbers.get(name, 0) > 2]

    def use(self, model: Any) -> None:
        """Puts a model into production, with its cut-off."""
        self.model, method = model, METHODS[self.kind]
        self.cutoff = float(f"{np.quantile(self.score(self.applicants), 0.75):.4g}")
        self.cutoff = min(max(self.cutoff, 0.001), 0.999) if self.binary else self.cutoff
        own = {"sign": "positive", "output": 1 if self.binary else "predicted"}
        self.reasoner = woe_lib.reasoner(model, self.training, method, top_k=6, **own)

    def score(self, rows: pd.DataFrame) -> Any:
        """Returns the score of each row."""
        return self.model.predict_proba(rows)[:, 1] if self.binary else self.model.predict(rows)

    def scored(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Returns the month's table: the rows with an id, a score and, if declined, a letter."""
        scores, protected = self.score(rows), np.random.default_rng(1).choice(["a", "b"], len(rows))
        declined = rows[scores > self.cutoff]
        reasons = self.reasoner(declined)[LETTER] if len(declined) else pd.DataFrame(columns=LETTER)
        letters = ("R-" + reasons).astype(object)
        ids = [f"A{at:05}" for at in range(len(rows))]
        return rows.assign(application_id=ids, score=scores, protected=protected).join(letters)

    def sound(self) -> Outcome:
        """Audits the model as it is. That audit is the history of those that follow."""
        found = self.audit(self.month, "")
        shutil.copytree(self.folder / "woe-store", self.folder / "history")
        return found

    def audit(
        self, month: pd.DataFrame, code: str, *options: str, new_model: bool = False
    ) -> Outcome:
        """Audits a month. It is right if `code` is named first or, without one, if it passes."""
        with chdir(self.folder):
            self._write(month)
            if code:
                shutil.rmtree("woe-store", ignore_errors=True)
            if code and not new_model:
                shutil.copytree("history", "woe-store")
            spec = "new.yaml" if new_model else "audit.yaml"
            if new_model or not code:
                Path(spec).unlink(missing_ok=True)
                files = (
                    "training.csv",
                    "--model=model.joblib",
                    "--audit=month.csv",
                    "--reasons=codes.csv",
                )
                stated = ("--target=target", f"--cutoff={self.cutoff}", "--prohibited=protected")
                output = ["--output=1"] if self.binary else []
                # A scorecard is linear too, so `woe init` must be told what production uses.
                method = ["--method=additive_shap"] if self.kind == "scorecard" else []
                ended, _, said = woe(
                    "init", *files, *stated, *output, *(options or method), "--out", spec
                )
                assert ended == 0, said
            # The fault of too few samples is one line of the spec.
            Path(spec).write_text(
                Path(spec).read_text().replace("method: lime", "method: lime, samples: 50")
            )
            ended, out, said = woe("audit", spec, "--no-prefect", "--workers=1", "--json", "--gate")
        if ended not in (0, 3):
            return Outcome(
                opened=False, first="refused", message=said[-500:], right=False, screen=said
            )
        audit = json.loads(out)
        first = audit["findings"][0]
        named = first["code"] if audit["verdict"] != "pass" else ""
        right = ended == 3 and named == code if code else ended == 0 and audit["verdict"] == "pass"
        with chdir(self.folder), redirect_stdout(io.StringIO()) as shown:
            print_summary(load_results(Store.open(Path("woe-store")), audit["audit_id"]))
        gate = [line for line in said.splitlines(keepends=True) if line.startswith("The gate")]
        message = f"{first['hypothesis']}: {first['message']}"
        return Outcome(ended == 0, named, message, right, "".join([shown.getvalue(), *gate]))

    def _write(self, month: pd.DataFrame) -> None:
        joblib.dump(self.model, "model.joblib")
        self.training.assign(target=self.target).to_csv("training.csv", index=False)
        month.to_csv("month.csv", index=False)
        lines = [(f"R-{name}", name, "") for name in (*self.training.columns, "protected")]
        lines += [(way.upper(), self.strongest[0], way) for way in ("low", "high")]
        pd.DataFrame(lines, columns=["code", "feature", "direction"]).to_csv(
            "codes.csv", index=False
        )
