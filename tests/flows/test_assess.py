"""`assess` runs the audit's own stages on objects in memory."""

import doctest
import gc
import os
import subprocess
import sys
from pathlib import Path

import joblib
import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

import woe_lib
from support.project import loans
from woe_lib.flows import assess

FEATURES = ["income", "debt", "age", "noise"]
TABLE = loans()
MODEL = LogisticRegression().fit(TABLE[FEATURES], TABLE["repaid"])


def test_its_docstring_runs():
    assert doctest.testmod(assess) == (0, 6)


def test_it_gives_the_commands_evidence_and_joins_its_history(project, in_process, blank_reports):
    joblib.dump(MODEL, project.folder / "model.joblib")
    stated = {"name": "loans", "rows": 40, "runs": 20, "output": "predicted"}
    stated |= {
        "explainers": {"lime": {"method": "lime", "samples": 50}},
        "hypotheses": {"h": {"top_k": 3}},
    }
    audit = project.audit(model={"path": "model.joblib"}, **stated)
    result = woe_lib.assess(MODEL, TABLE, store=project.store, **stated)
    query = "select row_id, matches from evidence where audit_id = ? order by all"
    assert [*result.evidence[["row_id", "matches"]].itertuples(index=False)] == project.sql(
        query, audit["audit_id"]
    )
    assert (result.verdict, result.answers["steady"]) == ("fail", "yes")
    assert result.answers["data"] == "untested"
    with pytest.raises(AssertionError, match="The reasons change from run to run"):
        result.raise_for_verdict()
    assert "Would a second run give the same reasons?" in result._repr_html_()


def test_a_local_function_on_an_array_leaves_no_files_behind(tmp_path):
    weights = np.array([3.0, 2, 1])
    rows = np.random.default_rng(0).normal(size=(40, 3))
    result = woe_lib.assess(lambda x: np.asarray(x) @ weights, rows, runs=25)
    result.save_report(tmp_path / "report.html")
    assert result.answers["repeat"] == "yes"
    assert result.audit_id in (tmp_path / "report.html").read_text()
    folder = Path(result._scratch.name)
    del result
    gc.collect()
    assert not folder.exists()


@pytest.mark.slow
def test_the_example_notebook_runs(tmp_path):
    notebook = Path(__file__).parents[2] / "examples" / "reasons.ipynb"
    out = tmp_path / "out.ipynb"
    command = [Path(sys.executable).with_name("jupyter-execute"), notebook, f"--output={out}"]
    own = {"JUPYTER_DATA_DIR": str(tmp_path), "IPYTHONDIR": str(tmp_path)}
    ran = subprocess.run(command, env=os.environ | own, capture_output=True, text=True, check=False)
    assert ran.returncode == 0, ran.stderr
    assert all(
        each in out.read_text()
        for each in ("image/png", "exact_lime` has no sampling noise", "iframe")
    )


@pytest.mark.parametrize("path", ["x.csv", Path("x.csv")])
def test_a_path_is_not_taken_for_a_table(path):
    with pytest.raises(woe_lib.InputError, match="a DataFrame or an array, not a path"):
        woe_lib.assess(len, path)
