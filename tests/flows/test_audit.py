import hashlib
import json

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import woe_lib
from support.libraries import kernel_run, lime_run
from support.project import LOCAL, finding, loans
from woe_lib.explainers.lime_tabular import Lime
from woe_lib.importing import import_object

pytestmark = pytest.mark.usefixtures("blank_reports")

NUMBERS = ["age", "debt", "income", "noise"]
BOTH = {
    "lime": {"method": "lime", "samples": 300},
    "shap": {"method": "kernel_shap", "samples": 10, "background": 5},
}
OWN_MODEL = {"path": "model.joblib"}


def save_forest(project, seed=0):
    data = loans()
    forest = RandomForestClassifier(5, max_depth=4, random_state=seed)
    joblib.dump(forest.fit(data[NUMBERS], data["repaid"]), project.folder / "model.joblib")
    return forest


def test_the_stored_runs_are_the_libraries_own_and_the_evidence_is_theirs(project):
    forest, data = save_forest(project), loans().set_index("id")[NUMBERS]
    audit = project.audit(model=OWN_MODEL, explainers=BOTH)
    seeds = project.sql(
        "select seed, background_rows from runs where explainer = 'shap' order by run"
    )
    labels = dict(project.sql("select distinct row_id, class_label from attributions"))
    (ids, by_lime), (_, by_shap) = project.values(audit), project.values(audit, "shap")

    def predict(matrix):
        return forest.predict_proba(pd.DataFrame(matrix, columns=NUMBERS))

    training = data.to_numpy()
    for at, run in [(0, 0), (5, 19)]:
        row, (seed, background) = data.loc[ids[at]].to_numpy(), seeds[run]
        label = predict([row]).argmax()
        assert labels[ids[at]] == forest.classes_[label]
        expected = lime_run(predict, training, row, label, seed, samples=300)
        np.testing.assert_allclose(by_lime[at, run], expected, atol=1e-9)
        expected = kernel_run(predict, training[background], row, label, seed, samples=10)
        np.testing.assert_allclose(by_shap[at, run], expected, atol=1e-9)

    stored = project.sql(
        "select matches, woe from evidence where explainer = 'lime' order by row_id"
    )
    weighed = woe_lib.weigh(by_lime, top_k=2)
    assert stored == list(zip(weighed["matches"], weighed["woe"], strict=True))
    counted = project.sql(
        "select count(*) filter (matched) from selections where explainer = 'lime' "
        "group by row_id order by row_id"
    )
    assert [count for (count,) in counted] == weighed["matches"].tolist()


def test_only_a_change_that_matters_explains_again(project):
    save_forest(project)

    def computed(**changes):
        audit = project.audit(model=OWN_MODEL, **changes)
        assert audit["explanations_computed"] + audit["explanations_cached"] == 120
        return audit["explanations_computed"]

    assert computed() == 120
    assert computed() == 0
    assert computed(name="other", hypotheses={"known": {"reference": ["income", "debt"]}}) == 0
    changed = loans()
    changed.loc[7, "debt"] += 0.01
    project.save(changed)
    assert computed() == 120
    save_forest(project, seed=1)
    assert computed() == 120
    assert computed(seed=1) == 120


def test_workers_and_other_rows_change_no_value(project):
    both = BOTH | {"shap": BOTH["shap"] | {"samples": 24}}
    one = project.audit(explainers=both, rows=30)
    two = project.woe("audit", "audit.yaml", "--no-prefect", "--workers=2", "--json", "--store=2")
    assert two.code == 0, two.err
    fewer = project.audit(explainers=both, rows=3)
    expected = {name: project.values(one, name) for name in BOTH}
    for name, (ids, values) in expected.items():
        some, found = project.values(fewer, name)
        np.testing.assert_array_equal(found, values[[ids.index(each) for each in some]])
    project.store = project.folder / "2"
    for name, (_, values) in expected.items():
        np.testing.assert_array_equal(project.values(json.loads(two.out), name)[1], values)


def test_an_engine_that_strays_from_the_library_is_replaced_by_it(project, monkeypatch, in_process):
    honest = project.audit(runs=3, explainers={"lime": BOTH["lime"] | {"engine": "stock"}})
    fast = Lime.fast
    monkeypatch.setattr(Lime, "fast", lambda *arguments: fast(*arguments) + 1e-6)
    audit = project.audit(runs=3)
    assert finding(audit, "engine_check")["status"] == "warn"
    ((engine, difference),) = project.sql(
        "select engine, spot_difference from explainers where audit_id = ?", audit["audit_id"]
    )
    assert (engine, difference) == ("stock", pytest.approx(1e-6))
    np.testing.assert_array_equal(project.values(audit)[1], project.values(honest)[1])


def test_limes_traps_are_findings(project):
    data = loans().assign(rank=lambda f: np.where(f.index % 10 < 7, 5, f.index % 10), idle=0.5)
    data["idle"] = np.where(data.index == 3, "rare", "usual")
    project.save(data)
    stump = {"train": "decision_tree", "params": {"max_depth": 1}}
    audit = project.audit(model=stump)
    assert '"rank"' in finding(audit, "lime_impossible_values")["message"]
    assert "data.categorical" in finding(audit, "lime_impossible_values")["next_step"]
    assert finding(audit, "unused_feature_selected")["status"] == "warn"
    mended = project.audit(model=stump, data={"categorical": ["rank"]})
    assert finding(mended, "lime_impossible_values")["status"] == "pass"


@pytest.mark.parametrize(("reference", "code"), [(["income", "debt"], 0), (["age", "noise"], 3)])
def test_gate_exits_with_3_on_a_failing_verdict_alone(project, reference, code):
    spec = project.spec(
        explainers={"shap": {"method": "tree_shap"}},
        hypotheses={"known": {"reference": reference, "match": "any", "top_k": 1}},
        rows="all",
    )
    assert project.woe("audit", spec, *LOCAL, "--gate").code == code
    assert project.woe("audit", spec, *LOCAL).code == 0


def test_a_python_model_is_reused_only_under_a_version(project):
    source = "def predict(frame):\n    return {} * frame['income'] - frame['debt']\n"
    (project.folder / "scoring.py").write_text(source.format(2))
    plain = {"python": "scoring:predict"}
    versioned = plain | {"version": "1"}
    audits = [project.audit(model=model) for model in (plain, plain, versioned, versioned)]
    assert [audit["explanations_computed"] for audit in audits] == [120, 120, 120, 0]
    (project.folder / "scoring.py").write_text(source.format(0))
    edited = project.audit(model=versioned, output="Yes")
    assert finding(edited, "output_ignored")["status"] == "warn"
    assert "The model changed" in finding(edited, "drift")["message"]
    assert np.abs(project.values(edited)[1][..., 2]).mean() < 1
    assert np.abs(project.values(audits[0])[1][..., 2]).mean() > 5


def test_init_writes_a_spec_that_runs_as_it_stands(project):
    project.save(loans(40).drop(columns=["region", "noise"]))
    assert project.woe("init", "loans.csv", "--target", "repaid").code == 0
    ran = project.woe("audit", "audit.yaml", *LOCAL, "--json")
    assert json.loads(ran.out)["report"]
    assert project.sql("select explainer, hypothesis, row_count from verdicts order by 1") == [
        ("issued", "repeat", 8),
        ("nudged", "robust", 8),
        ("refit", "refits", 8),
    ]
    assert project.woe("init", "loans.csv").code == 2


def test_an_edit_to_code_that_a_pickle_calls_is_noticed(project):
    source = "def pick(frame):\n    return frame[[{!r}]].to_numpy()\n"
    (project.folder / "steps.py").write_text(source.format("income"))
    pick, data = import_object("steps:pick", project.folder), loans()
    model = make_pipeline(FunctionTransformer(pick), LogisticRegression())
    joblib.dump(model.fit(data[NUMBERS], data["repaid"]), project.folder / "model.joblib")
    first, same = project.audit(model=OWN_MODEL), project.audit(model=OWN_MODEL)
    (project.folder / "steps.py").write_text(source.format("age"))
    edited = project.audit(model=OWN_MODEL)
    assert (same["explanations_computed"], edited["explanations_computed"]) == (120, 120)
    assert "The model changed" in finding(edited, "drift")["message"]
    replayed = project.woe("replay", first["audit_id"], "--workers", 1)
    assert "Code that the model calls has changed" in replayed.out


def test_a_plain_model_is_known_by_its_file_and_a_trained_one_by_its_predictions(project):
    save_forest(project)
    project.audit(model=OWN_MODEL)
    expected = hashlib.sha256((project.folder / "model.joblib").read_bytes()).hexdigest()
    assert project.sql("select model_hash from audits") == [(expected,)]
    project.audit(name="trained", data={"drop": ["noise"]})
    project.save(loans().assign(noise=1))
    again = project.audit(name="trained", data={"drop": ["noise"]})
    assert "The data changed" in finding(again, "drift")["message"]
