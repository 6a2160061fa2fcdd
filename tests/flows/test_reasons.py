import csv
import os
import sys

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier

from support.project import finding, loans
from woe_lib.data.read.sources import read_pieces, read_source
from woe_lib.data.read.stacking import stack
from woe_lib.data.read.table import Hints
from woe_lib.issuing import spooling

pytestmark = pytest.mark.usefixtures("blank_reports")

EXACT = {"exact": {"method": "exact_lime"}}
COLUMNS = ["reason_1", "reason_2"]


def give(project, out, *flags, **changes):
    return project.woe("reasons", project.spec(**changes), "--out", out, "--workers", 1, *flags)


def audited_reasons(project, audit):
    query = "select row_id, ranked, margin from evidence where audit_id = ? order by row_id"
    return project.sql(query, audit["audit_id"])


@pytest.fixture
def small_pieces(in_process, monkeypatch):
    monkeypatch.setattr(spooling, "PIECE_CELLS", 1000)


@pytest.mark.parametrize("out", ["reasons.csv", "reasons.parquet"])
def test_the_file_passes_an_audit_of_issued_reasons(project, out):
    names = {"income": "=income()", "debt": "-debt"}
    project.save(loans().rename(columns=names))
    project.save(loans(250, seed=1).rename(columns=names), "new.csv")
    data = {"audit": "new.csv", "groups": {"@person": ["age", "region"]}}
    ran = give(project, out, data=data, explainers=EXACT)
    assert ran.out == f"The reasons for 250 rows are in {out}\n", ran.err
    assert not [*project.folder.glob(".*.tmp"), *project.store.glob("**/*.pickle")]
    if out.endswith(".csv"):
        lines = list(csv.reader((project.folder / out).read_text().splitlines()))
        assert lines[0] == ["id", *COLUMNS, "margin"]
        assert {cell[0] for line in lines for cell in line}.isdisjoint("=+-@")

    query = f"select * from 'new.csv' join '{out}' using (id)"
    audit = project.audit(
        data=data | {"audit": {"query": query}},
        rows="all",
        explainers=EXACT,
        hypotheses={"issued": {"reference": {"columns": COLUMNS}, "ordered": True}},
    )
    assert finding(audit, "issued_reasons")["message"].startswith(
        "All 250 letters were read, and none"
    )


def test_a_table_in_pieces_is_typed_and_filtered_as_an_audit_does_it(project, small_pieces):
    """Only the last piece shows that `branch` is text, and has a new region and a gap."""
    new = loans(600, seed=1).assign(branch="12")
    new.loc[599, ["branch", "region", "age"]] = ["007", "east", np.nan]
    new.loc[599, ["income", "debt"]] = [80, 5]
    new.to_csv(project.folder / "new.csv", sep=";", decimal=",", index=False)
    where = "prediction > 0.6 and length(branch) > 1 and id > '00300'"
    settings = {
        "data": {"audit": "new.csv", "where": where},
        "output": "Yes",
        "explainers": {"lime": {"method": "lime", "samples": 200}},
        "hypotheses": {"up": {"top_k": 2, "sign": "positive"}},
    }
    ran = give(project, "out.parquet", **settings)
    assert ran.code == 0, ran.err
    given = pd.read_parquet(project.folder / "out.parquet")
    ids, ranked, margins = zip(
        *audited_reasons(project, project.audit(**settings, rows="all", runs=1)), strict=True
    )
    assert 20 < len(ids) < 300
    assert (*given["id"],) == ids
    assert ids[-1] == "00599"
    assert [row.dropna().tolist() for _, row in given[COLUMNS].iterrows()] == list(ranked)
    assert given["margin"].to_numpy() == pytest.approx(np.array(margins, float), nan_ok=True)

    new.loc[500, "income"] = np.inf
    new.to_csv(project.folder / "new.csv", sep=";", decimal=",", index=False)
    assert 'new.csv: line 502, column "income"' in give(project, "out.parquet", **settings).err
    assert pd.read_parquet(project.folder / "out.parquet").equals(given)


@pytest.mark.parametrize("name", ["a.csv", "a.tsv.gz", "a.parquet", "titled.csv"])
def test_the_pieces_make_up_the_table(tmp_path, name):
    frame = loans(700).assign(note='two\n"lines"').rename_axis("number")
    if name == "a.parquet":
        frame.to_parquet(tmp_path / name)
    elif name == "titled.csv":
        (tmp_path / name).write_text(f"\ufeffLoans\n\n{frame.to_csv()}\n\n", "utf-8")
    else:
        frame.to_csv(tmp_path / name, sep="\t" if "tsv" in name else ",")
    found = list(read_pieces(name, tmp_path, Hints(), tmp_path, 1000))
    joined, whole = stack(found, name), read_source(name, tmp_path, Hints())
    assert len(found) > 3
    pd.testing.assert_frame_equal(joined.frame, whole.frame, check_like=True)
    assert [*map(joined.place, range(700))] == [*map(whole.place, range(700))]


def test_the_model_runs_only_in_a_worker_and_the_flags_choose(project):
    (project.folder / "scoring.py").write_text(
        "import os, pathlib\n"
        "def predict(frame):\n"
        "    pathlib.Path(__file__).with_name(f'pid-{os.getpid()}').touch()\n"
        "    return frame['income'] + 0.001 * frame['debt']\n"
    )
    settings = {
        "model": {"python": "scoring:predict"},
        "data": {"id": None, "drop": ["id"], "where": "prediction > 70"},
        "explainers": EXACT | {"shap": {"method": "kernel_shap", "vary": {"input": 0.5}}},
        "hypotheses": {"a": {"top_k": 3}, "b": {"reference": {"columns": ["not_yet"]}}},
    }
    ran = give(project, "out.csv", "--explainer", "shap", "--hypothesis", "b", **settings)
    assert ran.code == 0, ran.err
    given, table = pd.read_csv(project.folder / "out.csv"), loans()
    assert given.columns.tolist() == ["row_id", "reason_1", "margin"]
    assert given["row_id"].tolist() == table.query("income + 0.001 * debt > 70").index.tolist()
    assert set(given["reason_1"]) == {"income"}
    assert not (project.folder / f"pid-{os.getpid()}").exists()


@pytest.mark.slow
def test_a_model_in_its_own_environment(project):
    table = loans().drop(columns="region")
    project.save(table)
    forest = RandomForestClassifier(5, max_depth=4, random_state=0)
    joblib.dump(forest.fit(table.iloc[:, 1:-1], table["repaid"]), project.folder / "m.joblib")
    for out, extra in (("ours.csv", {}), ("theirs.csv", {"environment": sys.executable})):
        ran = give(project, out, model={"path": "m.joblib"} | extra, explainers=EXACT)
        assert ran.code == 0, ran.err
    ours, theirs = (pd.read_csv(project.folder / name) for name in ("ours.csv", "theirs.csv"))
    pd.testing.assert_frame_equal(ours, theirs)


@pytest.mark.parametrize(
    ("out", "flags", "message"),
    [
        ("out.xlsx", (), "ends in .csv or .parquet"),
        ("nowhere/out.csv", (), "does not exist"),
        ("loans.csv", (), "which is data.training"),
        ("out.csv", ("--explainer", "lmie"), 'Did you mean "lime"'),
    ],
)
def test_refusals(project, out, flags, message):
    ran = give(project, out, *flags)
    assert ran.code == 2
    assert message in ran.err


def test_a_totals_row_is_looked_for_only_at_the_end_of_the_file(project, small_pieces):
    table = loans(400, seed=1).drop(columns="repaid")
    totals = table.select_dtypes("number").sum().to_frame().T.assign(id="Total", region="")
    project.save(pd.concat([table, totals]), "new.csv")
    ran = give(project, "reasons.csv", data={"audit": "new.csv"}, explainers=EXACT)
    assert (ran.code, "total" in ran.err) == (2, True)

    project.save(table.assign(id=table["id"].mask(table.index == 165, "Total")), "new.csv")
    ran = give(project, "reasons.csv", data={"audit": "new.csv"}, explainers=EXACT)
    assert "400 rows" in ran.out, ran.err
