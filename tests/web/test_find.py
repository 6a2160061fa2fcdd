"""A complaint is answered. The model is linear, so its scores and reasons are known."""

import json

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from support.web import Client
from woe_lib.report.first_screen import first_screen
from woe_lib.report.results import load_results
from woe_lib.store.layout import Store

CODES = """code,feature,wording,direction
R1,debt,Debts,
R2,late,Too many late payments,high
R3,age,Age,
R4,noise,Other,
"""


@pytest.fixture
def lender(project, in_process):
    """October has ids from `Oct-0`, and November from `Nov-0`. `Both` is in the two."""
    rng = np.random.default_rng(0)
    training = pd.DataFrame(rng.normal(size=(100, 3)), columns=["debt", "late", "noise"])
    training -= training.mean()
    model = LogisticRegression().fit(training, (training["debt"] + training["late"] > 0) * 1)
    joblib.dump(model, project.folder / "model.joblib")
    project.save(training, "training.csv")
    (project.folder / "codes.csv").write_text(CODES)
    table = pd.DataFrame({"debt": 1 + rng.random(20), "late": 3 + rng.random(20), "noise": 0.0})
    table[["debt", "late"]] /= 4
    table.loc[3, ["debt", "late"]] = -0.5
    table["points"] = (600 - 100 * model.predict_proba(table)[:, 1]).round(3)
    table = table.assign(first="R2", second="debts", age=40)
    table.loc[1, "second"] = "R3"
    table.loc[3, ["first", "second"]] = None
    cut, audits = {"top_k": 2, "sign": "positive"}, []
    for month, day in (("Oct", "2025-10-31"), ("Nov", "2025-11-30")):
        project.save(table.assign(id=[*(f"{month}-{at}" for at in range(19)), "Both"]), "month.csv")
        data = {"training": "training.csv", "audit": "month.csv", "reasons": "codes.csv"}
        data |= {"score": "points", "score_as": "600 - 100 * prediction"}
        audit = project.audit(
            data=data | {"where": "prediction > 0.4", "target": None},
            model={"path": "model.joblib"},
            output=1,
            cutoff=0.4,
            as_of=day,
            rows="all",
            runs=2,
            explainers={"exact": {"method": "linear_shap"}},
            hypotheses={
                "letters": {"reference": {"columns": ["first", "second"]}} | cut,
                "permitted": {"reference": ["age"], "match": "excludes"} | cut,
            },
        )
        audits.append(audit["audit_id"])
    return project, table, audits


def test_an_earlier_months_applicant_is_found_in_any_case(lender):
    project, table, (october, november) = lender
    client = Client(project.store)
    page = client.page("/find?id=oCT-1")
    assert [link for link in page.links if "/rows/" in link] == [f"/audits/{october}/rows/Oct-1"]
    for text in (page.text, client.page(f"/audits/{october}/rows/Oct-1").text):
        assert (
            'The letter states a prohibited reason: "R3" (Age).' in text
            and "count against" not in text
        )
        assert "Adverse: past" in text and f"{table['points'][1]}" in text and "560" in text
        assert text.index("R2 (Too many late payments)") < text.index("R3 (Age)")
    assert "should have said R2 Too many late payments R1 Debts" in text
    assert "No audit has this id" in client.page("/find?id=Oct").text
    outside = client.page("/find?id=oct-3").text
    assert "Not adverse" in outside and "Outside the audited population" in outside

    shown = json.loads(project.woe("row", "both", "--json").out)
    assert [e["audit_id"] for e in (shown, *shown["other_audits"])] == [november, october]
    assert (shown["row_id"], shown["conclusion"]["status"]) == ("Both", "pass")
    assert shown["conclusion"]["reasons"] == ["late", "R1 Debts"]
    assert "FAIL  The letter states a prohibited" in project.woe("row", "oct-1").out


def test_one_bad_letter_is_one_item_that_names_the_feature_and_the_person(lender):
    project, _, (_, november) = lender
    results = load_results(Store.open(project.store), november)
    screen = first_screen(results)
    assert screen.detail.endswith('Stated: "R3", meaning "age".')
    assert [line.detail for line in screen.lines if line.answer == "No"][1] == "The same letter."
    assert [f.code for f in results.worst_problems(3) if f.hypothesis] == ["prohibited_reasons"]
    page = Client(project.store).page(f"/audits/{november}")
    assert {"#wrong_reasons", f"/audits/{november}/rows/Nov-1"} <= {*page.links}
    listed = Client(project.store).get(f"/audits/{november}/rows.csv").text.splitlines()
    assert ["prohibited" in line for line in listed[1:3]] == [True, False]
