import re

import numpy as np
import pytest

from support.pasting import audit_again, paste, statuses
from support.project import finding, loans

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("blank_reports")]

# The last term is too small to change a reason. It keeps every exact method from applying.
LINEAR = """
def predict(frame):
    return frame.income * {} + frame.debt * {} + 1e-6 * frame.income * frame.debt * frame.age
"""
NOISY = {"method": "lime", "samples": 100}
TOP = {"stability": {"top_k": 1}}


def opaque(project, weights, explainer=NOISY, debt=33.0, **changes):
    """Every audited row is in the top bin of each feature, so the weights set the order."""
    (project.folder / "scoring.py").write_text(LINEAR.format(*weights))
    project.save(loans(4).assign(income=75.0, debt=debt), "top.csv")
    return {
        "model": {"python": "scoring:predict", "version": "1"},
        "data": {"audit": "top.csv"},
        "explainers": {"mine": explainer},
        "hypotheses": TOP,
    } | changes


def tied(project, **changes):
    data = loans()
    project.save(data.assign(debt=data["income"].sample(frac=1, random_state=0).to_numpy()))
    return opaque(project, (1, 1), debt=75.0, **changes)


def tune(project, settings, *flags):
    ran = project.woe("tune", project.spec(**settings), "--workers", 1, *flags)
    assert ran.code == 0, ran.err
    return ran


def cells(ran, option):
    (line,) = (each for each in ran.out.splitlines() if each.startswith(f"  {option}  "))
    return re.split(r"  +", line.strip())[1:]


def prose(ran):
    return " ".join(ran.out.split())


def test_the_advised_budget_passes_where_the_specs_does_not(project):
    ran = tune(project, opaque(project, (1, 1.75)))
    assert ran.err.startswith("Explaining 4 rows takes about")
    assert cells(ran, "today")[-1] == "falls short"
    assert "confirmed on fresh seeds" in ran.out
    assert project.sql("from audits") == []
    assert paste(project, ran.out)["mine"]["samples"] > 100
    assert statuses(audit_again(project)) == {("mine", "stability"): "pass"}


def test_a_generous_budget_is_lowered_unless_that_is_still_too_slow(project):
    settings = opaque(project, (1, 0.1), {"method": "lime", "samples": 1600})
    ran = tune(project, settings)
    assert paste(project, ran.out) == {"mine": {"method": "lime", "samples": 200}}
    ran = tune(project, settings, "--max-seconds", 1e-9)
    assert "no option passes within" in ran.out
    assert cells(ran, "samples 200")[-1] == "is over the time limit"


def test_a_tie_gets_the_findings_own_group_and_no_more_samples(project):
    settings = tied(project, explainer={"method": "lime", "samples": 1000})
    step = finding(project.audit(**settings), "stability")["next_step"]
    tiles = set(project.store.glob("**/explain-*"))
    ran = tune(project, settings, "--max-seconds", 1e-9)
    assert tiles
    assert set(project.store.glob("**/explain-*")) == tiles
    assert cells(ran, "group income + debt")[0] == "4/4"

    ran = tune(project, settings)
    assert cells(ran, "samples 16,000")[-1] == "not run: forecast to fall short"
    assert paste(project, ran.out) == {"income_group": ["income", "debt"]}
    assert statuses(audit_again(project)) == {("mine", "stability"): "pass"}
    project.spec(**settings)
    assert paste(project, step) == {"income_group": ["income", "debt"]}


def test_a_cut_is_offered_where_a_group_would_be_refused(project):
    hypotheses = TOP | {"listed": {"reference": ["income", "debt"]}}
    ran = tune(project, tied(project, hypotheses=hypotheses, explainer=NOISY | {"samples": 1000}))
    assert paste(project, ran.out) == {"stability": {"reference": "mean", "top_k": 2}}
    assert set(statuses(audit_again(project)).values()) == {"pass"}


def test_a_section_that_the_file_leaves_out_is_printed_whole(project):
    ran = tune(project, opaque(project, (1, 0.1), explainers=None, runs=17))
    assert paste(project, ran.out) == {
        "lime": {"method": "lime", "samples": 625},
        "shap": {"method": "kernel_shap"},
    }


def test_a_resampled_background_is_enlarged(project):
    resampled = {"method": "kernel_shap", "background": 1, "resample_background": True}
    ran = tune(project, opaque(project, (1, 1.3), resampled))
    assert paste(project, ran.out)["mine"]["background"] > 1


def test_an_exact_explainer_has_nothing_to_tune(project):
    ran = tune(project, opaque(project, (1, 0.1), {"method": "kernel_shap"}))
    assert "no budget to tune" in ran.out
    assert "needs no change" in ran.out


def test_a_wrong_answer_is_not_tuned_away(project):
    ran = tune(project, {"hypotheses": {"listed": {"reference": ["noise"]}}})
    assert "no option passes" in ran.out
    assert "more samples will not help" in prose(ran)
    assert "Under `" not in ran.out


@pytest.mark.parametrize(
    "sizes", [{"rows": "all"}, {"runs": "auto", "rows": "auto"}], ids=["fixed", "auto"]
)
def test_exact_lime_is_chosen_with_its_scale_and_what_its_pass_means(project, sizes):
    project.save(loans(40))
    settings = {"model": {"train": "linear"}, "hypotheses": {"stability": {"top_k": 4}}}
    settings |= {"explainers": {"no: [1": NOISY | {"discretizer": "decile"}}} | sizes
    ran = tune(project, settings)
    assert "by construction" in cells(ran, "exact_lime")[0]
    assert "explains this model's log-odds, where lime explained its probability" in prose(ran)
    before = audit_again(project)
    assert paste(project, ran.out) == {"no: [1": {"method": "exact_lime", "discretizer": "decile"}}
    after = audit_again(project)
    assert statuses(after) == {("no: [1", "stability"): "pass"}
    drift = [each["status"] for each in after["findings"] if "drift" in each["code"]]
    assert drift
    assert "fail" not in drift

    query = "select list_sort(mean_set) from evidence where audit_id = ? order by row_id"
    old, new = (project.sql(query, each["audit_id"]) for each in (before, after))
    same = np.mean([a == b for a, b in zip(old, new, strict=True)])
    assert float(cells(ran, "exact_lime")[2].rstrip("%")) == pytest.approx(100 * same, abs=0.06)


def test_twins_change_together_and_what_a_nudge_causes_is_left_standing(project):
    settings = {
        "rows": 40,
        "explainers": {
            "lime": NOISY,
            "nudged": NOISY | {"vary": {"input": 0.5}},
            "exact": {"method": "exact_lime"},
        },
        "hypotheses": {
            "stability": {"top_k": 3, "explainers": "lime"},
            "right": {"reference": {"explainer": "exact"}, "top_k": 3, "explainers": "lime"},
            "robust": {
                "reference": "unvaried",
                "top_k": 1,
                "ordered": True,
                "explainers": "nudged",
            },
        },
    }
    ran = tune(project, settings)
    assert "no number of samples can cure" in prose(ran)
    assert "mends only a part" in ran.out
    assert paste(project, ran.out)["nudged"] == {"method": "exact_lime", "vary": {"input": 0.5}}
    found = statuses(audit_again(project))
    assert (found["lime", "stability"], found["lime", "right"]) == ("pass", "skipped")
    assert found["nudged", "robust"] != "pass"


@pytest.mark.parametrize(
    ("changes", "code"),
    [
        ({"explainers": {"a": NOISY, "b": NOISY | {"vary": {"input": 0.01}}}}, "stability"),
        ({"explainers": {"a": {"method": "kernel_shap", "samples": 6}}}, "stability"),
        ({"explainers": {"a": {"method": "exact_lime"}}}, "nothing_varied"),
        ({"explainers": {"a": NOISY}, "runs": 1}, "stability"),
    ],
    ids=["lime", "shap", "exact", "one run"],
)
def test_a_findings_advice_is_accepted_and_does_away_with_it(project, changes, code):
    audit = project.audit(hypotheses={"stability": {"top_k": 4}}, rows=40, **changes)
    step = finding(audit, code, "a")["next_step"]
    paste(project, step)
    again = audit_again(project)
    assert step not in [each["next_step"] for each in again["findings"]]
    if "no sampling noise" in step:
        assert statuses(again)["a", "stability"] == "pass"


def test_undecided_rows_under_a_nudge_are_told_to_take_more_runs(project):
    """Each row sits where about one nudge in twelve takes its income out of the top bin."""
    settings = opaque(project, (1, 1), {"method": "lime", "samples": 500, "vary": {"input": 0.1}})
    project.save(loans(4).assign(income=loans()["income"].quantile(0.834), debt=33.0), "top.csv")
    settings["hypotheses"] = {"robust": {"reference": "unvaried", "top_k": 1}}
    step = finding(project.audit(**settings | {"runs": 25}), "robustness")["next_step"]
    assert paste(project, step) == {"runs": "auto"}
    assert statuses(audit_again(project)) == {("mine", "robust"): "pass"}


def test_tune_neither_widens_past_a_prohibition_nor_chooses_fewer_reasons(project):
    listed = {"listed": {"reference": ["income", "debt"]}}
    hypotheses = TOP | listed | {"no_age": {"reference": ["age"], "match": "excludes", "top_k": 1}}
    ran = tune(project, tied(project, hypotheses=hypotheses, explainer=NOISY | {"samples": 1000}))
    assert ("no option passes" in ran.out, "top_k 2" in ran.out) == (True, False)

    three = {"stability": {"top_k": 3}, "listed": {"reference": ["income", "debt"]}}
    ran = tune(project, opaque(project, (1, 1), NOISY | {"samples": 1000}, hypotheses=three))
    assert cells(ran, "top_k 2")[-1] == "passes, with fewer reasons"
    assert "Decision: top_k" not in ran.out
