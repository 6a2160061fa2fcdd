"""An audit, `explain` with `weigh`, a reasoner, `woe reasons` and an unsampled row all agree."""

import json
import warnings

import joblib
import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from sklearn.ensemble import RandomForestClassifier

import woe_lib
from support.project import loans

pytestmark = pytest.mark.usefixtures("blank_reports", "in_process")

FEATURES = ["income", "debt", "age", "noise"]
RUNS, ROWS = 25, 6
CASES = {
    "background": (
        RandomForestClassifier(5, max_depth=4, random_state=0),
        {"method": "kernel_shap", "background": 2, "resample_background": True},
        set(),
    ),
    "misread": (
        # shap does not know that this model takes zeros for gaps, so it is given our trees.
        LGBMClassifier(n_estimators=8, zero_as_missing=True, verbose=-1, n_jobs=1),
        {"method": "tree_shap", "background": 9},
        set(),
    ),
    "bins": (
        RandomForestClassifier(5, max_depth=4, random_state=0),
        {"method": "lime", "samples": 100},
        {"lime_impossible_values"},
    ),
}
GUARDS = set().union(*(guards for *_, guards in CASES.values()))


def warned(call):
    """Returns what a call gives, and the message of each finding that it warns of, by code."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = call()
    found = (each.message.finding for each in caught if hasattr(each.message, "finding"))
    return result, {each.code: each.message for each in found}


def lists(reasons):
    return [[name for name in line if pd.notna(name)] for line in reasons.to_numpy()]


@pytest.mark.parametrize("case", CASES)
def test_every_path_gives_the_same_reasons_causes_and_guards(project, case):
    model, options, guards = CASES[case]
    table = loans().drop(columns="region")
    if case == "bins":
        table["noise"] = np.where(table.index % 10 < 7, 5, table.index % 10)
    if case == "misread":
        table["noise"] = table.index % 9 - 4
        table["repaid"] = np.where(table["noise"] % 4 == 0, "No", "Yes")
    training, rows = table[FEATURES], table[FEATURES].head(ROWS)
    joblib.dump(model.fit(training, table["repaid"] == "No"), project.folder / "model.joblib")
    project.save(table)
    project.save(table.head(ROWS), "month.csv")
    spec = {
        "model": {"path": "model.joblib"},
        "data": {"audit": "month.csv"},
        "explainers": {"mine": options},
        "runs": RUNS,
    }

    audit = project.audit(**spec, rows="all")
    said = {f["code"]: f["message"] for f in audit["findings"] if f["status"] == "warn"}
    said = {code: message for code, message in said.items() if code in GUARDS}
    assert set(said) == guards
    evidence = project.sql("select matches, verdict, cause from evidence order by row_id")
    first_run = "select list_sort(features) from selections where run = 0 order by row_id"
    reasons = [line for (line,) in project.sql(first_run)]
    if case == "background":
        assert "background" in {cause for *_, cause in evidence}

    runs, explained = warned(lambda: woe_lib.explain(model, training, rows, runs=RUNS, **options))
    weighed = woe_lib.weigh(runs, top_k=2)[["matches", "verdict", "cause"]].astype(object)
    assert [*weighed.where(weighed.notna(), None).itertuples(index=False)] == evidence
    assert explained == said

    given, reasoned = warned(lambda: woe_lib.reasoner(model, training, top_k=2, **options)(rows))
    assert [*map(sorted, lists(given.iloc[:, :2]))] == reasons
    assert reasoned == said

    ran = project.woe("reasons", "audit.yaml", "--out", "given.parquet", "--workers", 1)
    assert lists(pd.read_parquet(project.folder / "given.parquet").iloc[:, 1:3]) == lists(
        given.iloc[:, :2]
    )
    assert [message for message in said.values() if message not in " ".join(ran.err.split())] == []

    small = project.audit(**spec, rows=1, name="small")["audit_id"]
    [(sampled,)] = project.sql("select row_id from evidence where audit_id = ?", small)
    other = next(each for each in table["id"] if each != sampled)
    stored, asked = (
        json.loads(project.woe("row", other, "--audit", audit_id, "--json").out)
        for audit_id in (audit["audit_id"], small)
    )
    assert (stored["sampled"], asked["sampled"]) == (True, False)
    assert asked["explanations"] == stored["explanations"]
    row = rows[table["id"].head(ROWS) == other]
    _, alone = warned(lambda: woe_lib.explain(model, training, row, runs=1, **options))
    assert [message for message in alone.values() if message not in asked["notes"]] == []
