"""Does `woe tune` find a model that passes under refits, and that loses no held-out AUC?

    .venv/bin/python benchmarks/steadier.py DATA_FOLDER [DATA or DATA/SPEC ...]

The drill's overfitted XGBoost is fitted on Taiwan default and on Telco, and goes through
`woe init`, `woe tune` and the audit that tune prints. One spec has only the training data, and one
has a month of applicants and a cut-off too. The AUC in the last table is scikit-learn's, on rows
whose outcomes no command was given. Exits 1 unless each challenger passes and scores no lower.
"""

import json
import shlex
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from drill import tables
from drilling.lender import MOST_APPLICANTS, MOST_TRAINING, woe
from drilling.recipes import fit
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split

DATA, SPECS = ("taiwan", "telco"), ("training", "month")


def printed_by(*arguments: object) -> str:
    """Runs a command that must succeed, and returns its output."""
    ended, out, said = woe(*arguments)
    assert ended == 0, said
    return out


def tuned(features: pd.DataFrame, target: pd.Series, spec: str) -> tuple[bool, str]:
    """Prints what tune does in this folder. Returns whether that is a cure, and a table's cells."""
    size = min(MOST_TRAINING, int(0.7 * len(features)))
    training, later, known, outcomes = train_test_split(
        features, target, train_size=size, random_state=0
    )
    joblib.dump(model := fit("booster", training, known, overfit=True), "model.joblib")
    training.assign(target=known).to_csv("training.csv", index=False)
    options = ["--model=model.joblib", "--target=target", "--output=1", "--out=audit.yaml"]
    if spec == "month":
        scores = model.predict_proba(month := later[:MOST_APPLICANTS])[:, 1]
        month.assign(score=scores).to_csv("month.csv", index=False)
        options += ["--audit=month.csv", f"--cutoff={np.quantile(scores, 0.75):.3g}"]
    printed_by("init", "training.csv", *options)
    start = time.perf_counter()
    print(out := printed_by("tune", "audit.yaml", "--workers=1"), flush=True)
    minutes = (time.perf_counter() - start) / 60
    if "Audit it with:" not in out:
        return False, f"none found | | | {minutes:.1f}"
    command = shlex.split(out.splitlines()[-1])[1:]
    audit = json.loads(printed_by(*command, "--no-prefect", "--workers=1", "--json"))
    statuses = {(each["code"], each["hypothesis"]): each["status"] for each in audit["findings"]}
    refits = statuses["robustness", "refits"]
    before, after = (
        roc_auc_score(outcomes, each.predict_proba(later)[:, 1])
        for each in (model, joblib.load("audit-steadier.joblib"))
    )
    cells = f"{refits} | {audit['verdict']} | {before:.3f} to {after:.3f} | {minutes:.1f}"
    return refits == "pass" and after >= before, cells


def main(data: Path, only: list[str]) -> bool:
    found = {}
    for name, features, target in (table for table in tables(data) if table[0] in DATA):
        for spec in (own for own in SPECS if not only or name in only or f"{name}/{own}" in only):
            print(f"## {name}, {spec}\n")
            with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
                found[name, spec] = tuned(features, target, spec)
    print(
        "| Data | Spec | Under refits | Whole audit | AUC | Minutes to tune |\n" + "|---" * 6 + "|"
    )
    for (name, spec), (_, cells) in found.items():
        print(f"| {name} | {spec} | {cells} |")
    return all(cured for cured, _ in found.values())


if __name__ == "__main__":
    if not sys.argv[1:]:
        sys.exit(__doc__)
    sys.exit(0 if main(Path(sys.argv[1]).absolute(), sys.argv[2:]) else 1)
