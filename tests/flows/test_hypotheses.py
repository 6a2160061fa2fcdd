"""Hypotheses through the whole flow, on imported runs whose answers can be counted by eye."""

import json

import numpy as np
import pandas as pd
import pytest

from support.project import finding, loans

NAMES = ["a", "b", "c", "d", "e"]
NO_DATA = {"training": None, "target": None, "id": None}
LOGGED = {"logged": {"method": "imported", "path": "runs.csv"}}


def steady(rows=10, runs=20):
    return np.tile([5.0, -4, 3, 2, 1], (rows, runs, 1))


def audit_runs(project, values, hypotheses, **data):
    rows, runs, _ = values.shape
    frame = pd.DataFrame(values.reshape(-1, 5), columns=NAMES)
    row_ids = np.repeat([f"r{row}" for row in range(rows)], runs)
    project.save(frame.assign(row_id=row_ids, run=np.tile(range(runs), rows)), "runs.csv")
    return project.audit(
        model=None, rows=None, data=NO_DATA | data, explainers=LOGGED, hypotheses=hypotheses
    )


def report(project, name, *columns):
    ran = project.woe("sql", name, "--format", "json")
    return [tuple(line[column] for column in columns) for line in json.loads(ran.out)]


def test_one_prohibited_reason_in_one_run_fails_the_audit(project):
    values, never_e = steady(), {"fair": {"reference": ["e"], "match": "excludes", "top_k": 2}}
    assert audit_runs(project, values, never_e)["verdict"] == "pass"
    values[3, 7, 4] = 9
    audit = audit_runs(project, values, never_e)
    assert audit["verdict"] == finding(audit, "prohibited_reasons")["status"] == "fail"
    assert report(project, "prohibited_reasons", "row_id", "feature", "runs_with_it") == [
        ("r3", "e", 1)
    ]
    changes = report(project, "changes_since_last_pass", "item", "at_last_pass", "latest")
    assert "audit_data_hash" in [item for item, *_ in changes]
    assert ("prohibited_reasons", "pass", "fail") in changes
    assert report(project, "history", "outcome") == [("fail",), ("pass",)]
    assert report(project, "latest_verdicts", "audit_id") == [(audit["audit_id"],)]


def test_rivals_and_swaps_name_what_took_the_place_of_what(project):
    values = steady()
    values[2, :6, 2] = 4.5
    audit_runs(project, values, {"stability": {"top_k": 2}})
    assert report(project, "least_stable_rows", "row_id", "agreement", "main_rival") == [
        ("r2", pytest.approx(0.7), ["a", "c"])
    ]
    assert report(project, "swapped_reasons", "dropped", "added", "runs") == [("b", "c", 6)]
    assert project.sql("select row_id, features, runs from rivals") == [("r2", ["a", "c"], 6)]
    assert project.sql("select frequency from reasons where feature = 'c'") == [(0.03,)]


def test_issued_reasons_signs_groups_and_segments(project):
    issued = ["a"] * 8 + ["b", None]
    rows = pd.DataFrame({"id": [f"r{row}" for row in range(10)], "reason": issued})
    project.save(rows.assign(a=1, branch=["x"] * 5 + ["y"] * 5), "scored.csv")
    hypotheses = {
        "issued": {"reference": {"columns": ["reason"]}},
        "against": {"reference": ["b"], "sign": "negative"},
        "grouped": {"reference": ["a", "rest"]},
    }
    data = {"audit": "scored.csv", "id": "id", "segments": ["branch"]}
    audit_runs(project, steady(), hypotheses, groups={"rest": ["c", "e"], "tiny": ["d"]}, **data)
    counts = "select hypothesis, supported, contradicted, not_applicable from verdicts order by 1"
    # "rest" sums to 4 and ties with "b", so that cut proves nothing.
    assert project.sql(counts) == [("against", 10, 0, 0), ("grouped", 0, 0, 0), ("issued", 8, 1, 1)]
    by_branch = report(project, "segments", "hypothesis", "value", "agreement")
    assert [line[1:] for line in by_branch if line[0] == "issued"] == [("y", 0.75), ("x", 1)]


def test_a_users_own_method_and_references_from_the_model_and_another_explainer(project):
    (project.folder / "methods.py").write_text(
        "import numpy as np\n"
        "def fixed(predict, training, row, seed):\n    return [0, 0, 2, 0, 1]\n"
        "def zeros(predict, training, row, seed):\n    return np.zeros(len(row))\n"
    )
    explainers = {
        name: {"method": "python", "function": f"methods:{name}"} for name in ("fixed", "zeros")
    }
    project.audit(
        explainers=explainers | {"tree": {"method": "tree_shap"}},
        hypotheses={
            "like": {"reference": {"explainer": "fixed"}, "top_k": 2},
            "global": {"reference": "model", "top_k": 2},
        },
    )
    references = "select distinct hypothesis, reference from evidence order by 1"
    assert project.sql(references) == [("global", ["income", "debt"]), ("like", ["age", "noise"])]
    verdicts = (
        "select distinct explainer, verdict from evidence where hypothesis = 'like' order by 1"
    )
    assert project.sql(verdicts) == [
        ("fixed", "not_applicable"),
        ("tree", "contradicted"),
        ("zeros", "degenerate"),
    ]
    pairs = report(project, "explainer_comparison", "explainer", "other", "feature_agreement")
    assert ("fixed", "fixed", 1) in pairs


def test_the_advised_budget_is_the_least_that_the_forecast_passes(project):
    audit = project.audit(
        rows=20,
        explainers={"lime": {"method": "lime", "samples": 60}},
        hypotheses={"stability": {"top_k": 1, "tolerance": 0.4}},
    )
    [(least,)] = project.sql("select min(samples) from forecast where supported_share >= 0.6")
    assert f"`samples: {least}` is the least" in finding(audit, "stability")["next_step"]


def test_exact_runs_give_no_forecast_for_fewer_samples(project):
    project.audit(
        explainers={"lime": {"method": "lime", "samples": 300}, "shap": {"method": "kernel_shap"}}
    )
    least = project.sql("select explainer, min(factor) from forecast group by all order by all")
    assert least == [("lime", 0.25), ("shap", 1)]


def test_a_resampled_background_is_named_as_the_cause(project):
    project.save(loans())
    resampled = {"method": "kernel_shap", "background": 2, "resample_background": True}
    project.audit(explainers={"shap": resampled})
    lines = project.sql(
        "select distinct cause, background_share, agreement_fixed_background from evidence "
        "where verdict != 'supported' and mean_set = reference"
    )
    # With 5 features KernelSHAP is exact, so the background is the only source of noise.
    assert lines == [("background", 1, 1)]
    assert len(project.sql("select distinct agreement from forecast")) == 1
    assert len(project.sql("select distinct background_rows from runs")) == 20
