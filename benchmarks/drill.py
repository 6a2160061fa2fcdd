"""The drill: do sound models pass, and is each planted fault caught and named first?

    .venv/bin/python benchmarks/drill.py [DATA_FOLDER [DATA or DATA/MODEL ...]]

Each model goes through `woe init` and `woe audit --gate`, and then gets one fault at a time. With
no folder, one linear model is drilled on generated data.
Prints the tables of docs/drill.md, and exits 1 if a target is missed. If $DRILL_SCREENS names a
folder, what each audit shows on a terminal is saved there, as DATA-MODEL/FAULT.txt.
"""

import os
import re
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from drilling.faults import FAULTS
from drilling.lender import Lender, Outcome
from drilling.recipes import METHODS, ONLY_ON

from woe_lib import InputError


def tables(folder: Path) -> Iterator[tuple[str, pd.DataFrame, pd.Series]]:
    """Yields each public table's name, features and target. The adverse class is 1."""
    taiwan = pd.read_csv(folder / "taiwan_default.csv", header=1, index_col="ID")
    yield "taiwan", taiwan.iloc[:, :-1], taiwan.iloc[:, -1]
    german = pd.read_csv(folder / "german.csv", header=None).add_prefix("a")
    yield "german", german.iloc[:, :-1], (german.iloc[:, -1] == 2).astype(int)
    telco = pd.read_csv(folder / "telco.csv", index_col="customerID", na_values=" ")
    yield "telco", telco.drop(columns="Churn"), (telco["Churn"] == "Yes").astype(int)
    adult = pd.read_csv(folder / "adult.csv", header=None, skipinitialspace=True).add_prefix("a")
    yield "adult", adult.iloc[:, :-1], (adult.iloc[:, -1] == ">50K").astype(int)
    bank = pd.read_csv(folder / "bank_marketing.csv", sep=";")
    yield "bank", bank.drop(columns="y"), (bank["y"] == "yes").astype(int)
    ames = pd.read_csv(
        folder / "ames.csv", index_col=0, keep_default_na=False, na_values=["", "NA"]
    )
    features = ames.drop(columns=["SalePrice", "Order", "PID"], errors="ignore")
    yield "ames", features, ames["SalePrice"].astype(float)


def generated() -> Iterator[tuple[str, pd.DataFrame, pd.Series]]:
    """Yields a small made-up table, in the form of `tables`."""
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(1500, 8))
    risk = scores @ np.linspace(1.4, 0.7, 8) + rng.logistic(size=len(scores))
    features = pd.DataFrame((scores + 6) * 3.0 ** np.arange(8)).round(2).add_prefix("x")
    yield "generated", features, pd.Series((risk > 2).astype(int))


def drill(
    folder: Path, features: pd.DataFrame, target: pd.Series, kind: str
) -> Iterator[tuple[str, Outcome]]:
    """Yields the outcome of the sound model, under the name "sound", and then of each fault."""
    lender = Lender(folder, features, target, kind)
    yield "sound", lender.sound()
    for name, plant in FAULTS.items():
        try:
            yield name, plant(lender)
        except InputError as refusal:
            yield name, Outcome(opened=False, first="refused", message=str(refusal), right=False)


def save_screen(model: str, fault: str, found: Outcome) -> None:
    """Saves what the audit showed, if $DRILL_SCREENS asks for that."""
    if screens := os.environ.get("DRILL_SCREENS"):
        (folder := Path(screens, model)).mkdir(parents=True, exist_ok=True)
        name = re.sub(r"\W+", "_", fault)
        (folder / f"{name}.txt").write_text(found.screen or found.message, "utf-8")


def main(data: Path | None, only: list[str]) -> bool:
    outcomes = []
    print("| Data | Model | Planted | Gate | Named first | Right |\n|---|---|---|---|---|---|")
    for name, features, target in tables(data) if data else generated():
        kinds = [k for k in METHODS if name in ONLY_ON.get(k, [name])] if data else ["linear"]
        for kind in (k for k in kinds if not only or name in only or f"{name}/{k}" in only):
            with tempfile.TemporaryDirectory() as scratch:
                for fault, found in drill(Path(scratch), features, target, kind):
                    outcomes.append((fault, found.right))
                    save_screen(f"{name}-{kind}", fault, found)
                    gate, right = "open" if found.opened else "shut", "yes" if found.right else "NO"
                    print(
                        f"| {name} | {kind} | {fault} | {gate} | {found.first} | {right} |",
                        flush=True,
                    )
                    if not found.right:
                        print(found.message, file=sys.stderr, flush=True)
    sound = [right for fault, right in outcomes if fault == "sound"]
    faults = [right for fault, right in outcomes if fault != "sound"]
    print(f"\n{sum(sound)} of {len(sound)} sound models pass.")
    print(f"{sum(faults)} of {len(faults)} faults shut the gate and are named first.")
    return sum(sound) >= 11 / 12 * len(sound) and sum(faults) >= 0.95 * len(faults)


if __name__ == "__main__":
    sys.exit(0 if main(Path(sys.argv[1]) if sys.argv[1:] else None, sys.argv[2:]) else 1)
