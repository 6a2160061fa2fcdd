import json

import joblib
import numpy as np
import onnx
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from support.project import LOCAL, loans
from woe_lib.explainers.lime_tabular import Lime

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("blank_reports")]

SCORING = "def predict(frame):\n    return {} * frame['income'] - frame['debt']\n"


def replay(project, audit):
    return project.woe("replay", audit["audit_id"], "--workers", 1)


def test_a_replay_is_identical_and_leaves_nothing_behind(project):
    audit = project.audit(hypotheses={"global": {"reference": "model", "top_k": 2}})
    before = sorted(project.store.glob("*/*"))
    ran = replay(project, audit)
    assert (ran.code, ran.out.count("\n")) == (0, 1)
    assert "is identical" in ran.out
    assert sorted(project.store.glob("*/*")) == before


def test_the_store_keeps_the_inputs_and_names_those_that_changed(project):
    data = loans()
    model = LogisticRegression().fit(data[["income", "debt", "age"]], data["repaid"])
    joblib.dump(model, project.folder / "model.joblib")
    audit = project.audit(model={"path": "model.joblib"})
    project.save(loans(seed=1))
    (project.folder / "model.joblib").unlink()
    project.woe("prune")
    for folder in (*project.store.glob("cache/*/"), *project.store.glob("cache/*/model")):
        (folder / ".DS_Store").touch()
    ran = replay(project, audit)
    assert "is identical" in ran.out
    assert "data.training (loans.csv) has changed" in ran.out
    assert "model.path (model.joblib) can no longer be read" in ran.out


def test_changed_code_is_named_as_the_reason_for_a_difference(project):
    (project.folder / "scoring.py").write_text(SCORING.format(2))
    audit = project.audit(model={"python": "scoring:predict"})
    (project.folder / "scoring.py").write_text(SCORING.format(3))
    ran = replay(project, audit)
    assert ran.code == 1
    assert 'The attributions of "lime" differ' in ran.out
    assert "model.python (scoring:predict) has changed" in ran.out


def test_params_that_json_cannot_hold_replay(project):
    project.save(loans().assign(repaid=lambda frame: (frame["repaid"] == "Yes").astype(int)))
    spec = project.folder / project.spec(model={"train": "linear", "params": "@"})
    spec.write_text(spec.read_text().replace('"@"', "{C: .inf, class_weight: {0: 1, 1: 5}}"))
    audit = json.loads(project.woe("audit", spec, *LOCAL, "--json").out)
    assert "is identical" in replay(project, audit).out


def test_imported_runs_replay(project):
    runs = pd.DataFrame({"row_id": "a", "run": range(3), "x": [1, 2, 3], "y": 2.5, "z": 0})
    project.save(runs, "runs.csv")
    audit = project.audit(
        model=None,
        data={"training": None, "target": None, "id": None},
        explainers={"logged": {"method": "imported", "path": "runs.csv"}},
    )
    assert "is identical" in replay(project, audit).out


@pytest.mark.parametrize("command", ["replay", "forget"])
def test_an_id_is_looked_up_and_never_used_as_a_path(project, command):
    ran = project.woe(command, "../..")
    assert ran.code == 2
    assert 'has no audit "../.."' in ran.err


@pytest.mark.parametrize(
    ("shift", "code", "words"), [(1e-12, 0, "within the spot"), (1e-3, 1, "differ")]
)
def test_a_changed_engine_is_held_to_the_spot_checks_tolerance(
    project, monkeypatch, in_process, shift, code, words
):
    audit = project.audit(runs=3)
    fast, stock = Lime.fast, Lime.stock
    monkeypatch.setattr(Lime, "fast", lambda *arguments: fast(*arguments) + shift)
    monkeypatch.setattr(Lime, "stock", lambda *arguments: stock(*arguments) + shift)
    ran = replay(project, audit)
    assert (ran.code, words in ran.out, "is identical" in ran.out) == (code, True, False)


def test_weights_beside_a_model_count_as_part_of_it(project):
    data = loans()[["income", "debt", "age"]]
    project.save(data.assign(id=range(len(data)), repaid=0))

    def save(*weights):
        (project.folder / "weights").unlink(missing_ok=True)
        given = onnx.helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, [None, 3])
        score = onnx.helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, [None, 1])
        kept = onnx.numpy_helper.from_array(np.array([weights], np.float32).T, "w")
        node = onnx.helper.make_node("MatMul", ["x", "w"], ["y"])
        graph = onnx.helper.make_graph([node], "product", [given], [score], [kept])
        opsets = [onnx.helper.make_opsetid("", 17)]
        model = onnx.helper.make_model(graph, opset_imports=opsets, ir_version=8)
        apart = {"save_as_external_data": True, "location": "weights", "size_threshold": 0}
        onnx.save(model, project.folder / "model.onnx", **apart)

    save(3, 2, 1)
    audit = project.audit(model={"path": "model.onnx"}, runs=2)
    assert "has changed" not in replay(project, audit).out
    save(1, 2, 3)
    assert "model.path (model.onnx) has changed" in replay(project, audit).out
