"""Hypotheses about variation through a whole audit, and its advice pasted back into the spec."""

import re

import numpy as np
import pytest
from ruamel.yaml import YAML
from scipy.stats import binomtest

from support.project import SPEC, finding, loans

EXACT = {"method": "tree_shap"}


def pasted(step, key):
    """The lines that a next step gives for one section of the spec."""
    (lines,) = re.findall(rf"(?i)under `{key}`, \w+ (`.*?`)\.", step)
    return YAML(typ="safe").load("\n".join(re.findall("`(.*?)`", lines)))


def results(project, audit, columns="status"):
    query = f"select explainer, hypothesis, {columns} from verdicts where audit_id = ?"
    return {(e, h): rest for e, h, *rest in project.sql(query, audit["audit_id"])}


def test_the_lines_for_a_nudged_twin_are_accepted_and_test_something(project):
    explainers = {"no: [1": EXACT}
    audit = project.audit(explainers=explainers, rows=40)
    assert audit["verdict"] == "pass"
    step = finding(audit, "nothing_varied")["next_step"]
    audit = project.audit(
        explainers=explainers | pasted(step, "explainers"),
        hypotheses=SPEC["hypotheses"] | pasted(step, "hypotheses"),
    )
    assert finding(audit, "robustness")["explainer"] == "no: [1_nudged"

    ids, nudged = project.values(audit, "no: [1_nudged")
    usual = project.values(audit, "no: [1")[1][:, :1]
    moved = np.linalg.norm(nudged - usual, axis=2).max(axis=1) / np.linalg.norm(usual[:, 0], axis=1)
    query = "select sensitivity from evidence where hypothesis like '%robust' order by row_id"
    assert np.ravel(project.sql(query)) == pytest.approx(moved)
    assert moved.max() > 0

    stored = project.sql(
        """
        select list(value order by feature), list(rank order by feature) from contributions
        where explainer like '%nudged' group by row_id order by row_id
        """
    )
    values, ranks = np.array(stored).transpose(1, 0, 2)
    assert values == pytest.approx(nudged.mean(axis=1))
    assert (np.diff(np.take_along_axis(values, ranks.argsort(axis=1), axis=1)) <= 0).all()

    low, high, short = results(project, audit, "short_low, short_high, row_count - supported")[
        "no: [1", "stability"
    ]
    assert (low, high) == pytest.approx(binomtest(short, len(ids)).proportion_ci())


def test_twin_features_swap_under_refits_and_the_advised_group_gives_what_it_says(project):
    frame = loans()
    project.save(frame.assign(salary=frame["income"] * 12))
    stated = {
        "model": {"train": "random_forest", "params": {"n_estimators": 2, "max_depth": 3}},
        "rows": 12,
        "runs": 8,
        "explainers": {"refit": EXACT | {"vary": {"model": "seed"}}},
        "hypotheses": {"robust": {"reference": "unvaried", "top_k": 1, "min_agreement": 1}},
    }
    audit = project.audit(**stated)
    step = finding(audit, "robustness")["next_step"]
    assert project.sql("select distinct cause from evidence where cause not null") == [("model",)]
    groups = pasted(step, "data.groups")
    assert groups == {"income_group": ["income", "salary"]}

    grouped = project.audit(**stated, data={"groups": groups})
    before, after = (
        results(project, a, "agreement")["refit", "robust"][0] for a in (audit, grouped)
    )
    assert f"from {before:.2f} to {after:.2f}" in step


def test_comparisons_that_show_nothing_are_skipped_and_the_audit_does_not_pass(project):
    linear = {"method": "linear_shap"}
    audit = project.audit(
        model={"train": "linear"},
        runs=3,
        explainers={"plain": linear, "refit": linear | {"vary": {"model": "seed"}}, "idle": linear},
        hypotheses={
            "same": {"reference": {"explainer": "plain"}, "explainers": "plain", "top_k": 2},
            "robust": {"reference": "unvaried", "explainers": ["plain", "refit"], "top_k": 2},
        },
    )
    cells = [("plain", "same"), ("plain", "robust"), ("refit", "robust")]
    assert results(project, audit) == {cell: ["skipped"] for cell in cells}
    assert audit["verdict"] == finding(audit, "nothing_tested")["status"] == "warn"
    assert "came out the same" in finding(audit, "refits")["message"]
    assert audit["report"]


def test_a_prohibited_column_is_found_inside_its_group(project):
    stated = {
        "data": {"groups": {"money": ["income", "debt"]}},
        "explainers": {"exact": EXACT},
        "hypotheses": {
            "fair": {"reference": ["debt"], "match": "excludes", "top_k": 2},
            "stability": {"top_k": 1},
        },
    }
    project.audit(**stated)
    audit = project.audit(**stated)
    assert finding(audit, "prohibited_reasons")["status"] == "fail"
    assert (finding(audit, "drift")["status"], bool(audit["report"])) == ("pass", True)

    ids, values = project.values(audit, "exact")
    debt_leads = (np.abs(values[:, 0]) > np.abs(values[:, 0, 1:2])).sum(axis=1) < 2
    listed = project.woe("sql", "prohibited_reasons", "--format", "csv").out
    assert re.findall(r"(\d{5})\W+debt", listed) == list(np.array(ids)[debt_leads])


def test_an_unknown_explainer_is_refused(project):
    hypotheses = {"stability": {"explainers": ["lme"]}}
    ran = project.woe("audit", project.spec(hypotheses=hypotheses), "--no-prefect", "--workers", 1)
    assert 'hypotheses.stability.explainers names "lme"' in ran.err
    assert 'Did you mean "lime"?' in ran.err
