import json
import shutil

import numpy as np
import pandas as pd
import pytest

from support.project import loans
from support.web import Client
from woe_lib.audit.data import Data
from woe_lib.audit.row_values import value_tables
from woe_lib.flows.web import addresses
from woe_lib.sql import queries
from woe_lib.store.stored_audit import StoredAudit
from woe_lib.store.views import database


def row(project, row_id, audit_id):
    ran = project.woe("row", "--audit", audit_id, "--json", "--", row_id)
    assert ran.code == 0, ran.err
    return json.loads(ran.out)


@pytest.fixture
def unsampled(audited):
    sampled = audited.project.sql(
        "select row_id from audited_rows where audit_id = ?", audited.sampled
    )
    return [each for each in audited.table.index[21:] if (each,) not in sampled]


def test_any_id_has_a_page(audited):
    for row_id in audited.odd_ids:
        text = audited.client.page(addresses.row(audited.whole, row_id)).text
        assert f"Row {row_id.replace(chr(10), chr(92) + 'n')} " in text
        assert f"income {audited.table.loc[row_id, 'income']:g} " in text


def test_a_row_is_what_the_model_and_the_runs_gave(audited):
    shown = row(audited.project, "00030", audited.whole)
    inputs = audited.table.loc[["00030"], audited.model.feature_names_in_]
    assert {k: float(v) for k, v in shown["values"].items()} == inputs.iloc[0].to_dict()
    (explanation,) = shown["explanations"]
    assert explanation["prediction"] == audited.model.predict_proba(inputs)[0, 0]

    ids, values = audited.project.values({"audit_id": audited.whole}, "<video>")
    runs = pd.DataFrame(values[ids.index("00030")], columns=sorted(inputs))
    means = runs.mean().sort_values(key=abs, ascending=False)
    assert list(explanation["contributions"]) == list(means.index)
    assert list(explanation["contributions"].values()) == pytest.approx(means.tolist())
    given = runs.abs().rank(axis=1, ascending=False) <= 2
    issued = explanation["evidence"][1]
    assert issued["held"] == pytest.approx(given[["income", "age"]].mean().to_dict())
    assert issued["matches"] == (given["income"] & given["age"]).sum()

    said = f"{issued['matches']} of 20 runs"
    page = audited.client.page(f"/audits/{audited.whole}/rows/00030").text
    assert f"Reasons issued Contradicted in this one check: {said}" in page
    assert f"issued: contradicted, {said} match" in audited.project.woe("row", "00030").out


def test_row_values_are_the_inputs(audited):
    query = "select row_id, feature, value, number from row_values where audit_id = ?"
    found = {line[:2]: line[2:] for line in audited.project.sql(query, audited.whole)}
    assert found.pop(("00020", "noise")) == (None, None)
    assert len(found) == 60 * 4 - 1
    for (row_id, feature), (value, number) in found.items():
        assert (value, number) == (f"{audited.table.loc[row_id, feature]:g}", float(value))


def test_row_values_neither_lose_nor_gain_digits(tmp_path, monkeypatch):
    rows = pd.DataFrame({"a": [2**53 + 1], "b": np.float32([0.1]), "c": [True], "d": ["007"]})
    data = Data(tmp_path)
    data.write("rows", rows.assign(e=0.1 + 0.2))
    data.write("ids", pd.DataFrame({"row_id": ["1"]}))
    monkeypatch.setattr(Data, "summary", lambda _: type("Summary", (), {"training_hash": "x"}))
    query = queries("views")["row_values"].replace("stored.row_values", "kept")
    with database() as connection:
        found = [
            connection.register("kept", table).sql(query).fetchall()[0][3]
            for table in value_tables("id", data)
        ]
    assert found == ["9007199254740993", "0.1", "True", "007", "0.30000000000000004"]


def test_an_unsampled_row_is_explained_as_the_audit_would_have(
    audited, copied, unsampled, tmp_path
):
    home = audited.project.folder
    shutil.move(home / "model.joblib", tmp_path)
    try:
        asked = row(copied, unsampled[0], audited.sampled)
    finally:
        shutil.move(tmp_path / "model.joblib", home)
    stored = row(copied, unsampled[0], audited.whole)
    assert (asked["sampled"], stored["sampled"], asked["notes"]) == (False, True, [])
    for key in ("values", "segments", "explanations"):
        assert asked[key] == stored[key]


def test_a_row_is_read_from_the_store_and_an_unknown_one_is_not_found(audited, copied, unsampled):
    client, week = Client(copied.store), audited.project.folder / "week.csv"
    original, cached = week.read_bytes(), set(copied.store.glob("cache/*"))
    week.unlink()
    try:
        text = client.page(addresses.row(audited.sampled, unsampled[1])).text
    finally:
        week.write_bytes(original)
    assert "Explained on demand" in text
    assert set(copied.store.glob("cache/*")) == cached
    missing = client.page(addresses.row(audited.sampled, "nobody"), 404).text
    assert 'no row "nobody" among the 60 rows of week.csv' in missing


def test_an_audit_that_kept_no_table_reads_the_file_and_tells_a_change(project, monkeypatch):
    project.audit(model={"train": "decision_tree"}, data={"audit": "loans.csv"}, rows=2, runs=2)
    monkeypatch.setattr(StoredAudit, "table_folder", None)
    project.save(loans().assign(income=12.5))
    ran = project.woe("row", "00100")
    assert "table has changed since the audit" in ran.out
    assert "12.5" in ran.out


def test_a_model_whose_code_has_changed_explains_nothing_on_demand(project):
    code = "def score(rows):\n    return rows['income'] * {} - rows['debt']\n"
    (project.folder / "scoring.py").write_text(code.format(2))
    audit = project.audit(model={"python": "scoring:score"}, rows=2, runs=2)
    assert not row(project, "00100", audit["audit_id"])["sampled"]
    (project.folder / "scoring.py").write_text(code.format(30))
    ran = project.woe("row", "00100")
    assert ran.code == 2
    assert "no longer predicts as it did" in ran.err


def test_another_sites_link_does_not_run_the_model(audited, unsampled):
    headers = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    response = audited.client.get(addresses.row(audited.sampled, unsampled[0]), headers=headers)
    assert "Explain it now" in response.text
    assert "refresh" not in response.headers
