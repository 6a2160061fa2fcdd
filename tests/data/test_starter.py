import os
import sys

import joblib
import numpy as np
import pandas as pd
import pytest
from ruamel.yaml import YAML
from sklearn.linear_model import LogisticRegression

from support.endpoints import scoring
from support.http import serving
from support.project import loans
from support.tables import customers, load
from woe_lib.checks.check import findings_of
from woe_lib.data.columns.inputs import ModelInputs
from woe_lib.errors import InputError
from woe_lib.spec.audit import Spec
from woe_lib.spec.data import Database
from woe_lib.spec.file import read_spec
from woe_lib.spec.model import ModelOptions
from woe_lib.starter.model import FOREST, StarterModel
from woe_lib.starter.spec import Asked, starter_spec

DATA = customers()
FEATURES = ["age", "income", "home city", "member"]


def start(folder, frame, *, inputs=None, target=None, name="t.csv", **written):
    """The spec's text, the spec, and the data as an audit would load it."""
    frame.to_csv(folder / name, index=False, **written)
    model = StarterModel(ModelOptions(path="m.joblib"), inputs) if inputs else FOREST
    text = starter_spec(str(folder / name), folder, model, Asked(target))
    spec = Spec.parse(YAML(typ="safe").load(text), "the spec")
    return text, spec, load(folder, inputs=inputs, trains=not inputs, **spec.data.model_dump())


def test_it_finds_ids_dates_markers_and_mixed_codes(tmp_path):
    data = DATA.assign(
        RowNumber=np.arange(200),
        CustomerId=np.arange(200) * 7,
        joined=pd.date_range("2024-01-01", periods=200),
    )
    data.insert(0, "kids", ["0", "1", "2", "3+"] * 50)
    text, spec, got = start(tmp_path, data, na_rep="?")
    assert (spec.data.id, spec.data.drop) == ("CustomerId", ["RowNumber", "joined"])
    assert (spec.data.missing, spec.data.categorical) == (["?"], ["kids"])
    assert (spec.rows, spec.model.train) == ("auto", "random_forest")
    assert "target: left  # a guess" in text
    assert got.training.columns.tolist() == ["kids", *FEATURES]
    assert {finding.status for finding in findings_of(got.checks)} == {"pass"}


def test_a_file_without_a_header(tmp_path):
    _, spec, got = start(tmp_path, DATA, header=False, target="left")
    assert spec.data.columns == ["column_1", "column_2", "column_3", "column_4", "left"]
    assert len(got.training) + len(got.holdout) == 200
    _, spec, _ = start(tmp_path, DATA, header=False, inputs=ModelInputs(tuple(FEATURES)))
    assert spec.data.columns == [*FEATURES, "target"]


@pytest.mark.parametrize("inputs", [ModelInputs(tuple(FEATURES)), ModelInputs(count=4)])
@pytest.mark.parametrize("columns", [FEATURES, [*FEATURES, "left"], ["id", *FEATURES, "left"]])
def test_a_models_inputs_are_the_features(tmp_path, inputs, columns):
    _, spec, got = start(tmp_path, DATA.assign(id=np.arange(200))[columns], inputs=inputs)
    assert got.training.columns.tolist() == FEATURES
    assert (spec.explainers["issued"].method, spec.model.path) == ("kernel_shap", "m.joblib")


@pytest.mark.parametrize("name", ["null", "1e3", 'a: "b" #c', "x\nrows: 1", "é\u2028\x85😀", "{x}"])
def test_odd_names_stay_text(tmp_path, name):
    data = DATA.rename(columns={"left": name, "age": f"{name}2"})
    _, spec, _ = start(tmp_path, data, target=name, name="2024 [a] #1.csv")
    assert (spec.data.target, spec.data.training, spec.rows) == (name, "2024 [a] #1.csv", "auto")


def test_what_an_audit_would_refuse_is_refused_now(tmp_path):
    with pytest.raises(InputError, match=r'--target names "lefy".*"left"'):
        start(tmp_path, DATA, target="lefy")
    DATA.assign(age=[*range(199), "old"]).to_csv(tmp_path / "t.csv")
    with pytest.raises(InputError, match='line 201, column "age"'):
        starter_spec(str(tmp_path / "t.csv"), tmp_path, FOREST, Asked())


@pytest.mark.parametrize("inputs", [ModelInputs(("age", "bureau_score")), ModelInputs(count=2)])
@pytest.mark.parametrize("others", [[], ["left"], ["logged_pd"], ["logged_pd", "left"]])
def test_a_logged_score_is_suggested_and_a_bureaus_is_not(tmp_path, inputs, others):
    data = DATA.assign(bureau_score=DATA["age"] * 9, logged_pd=DATA["age"] / 100)
    _, spec, got = start(tmp_path, data[["age", "bureau_score", *others]], inputs=inputs)
    assert got.training.columns.tolist() == ["age", "bureau_score"]
    assert spec.data.target == ("left" if "left" in others else None)
    assert spec.data.score == ("logged_pd" if "logged_pd" in others else None)


def written(project, *arguments):
    ran = project.woe("init", *arguments)
    assert ran.code == 0, ran.err
    return read_spec(project.folder / ran.out.strip()).spec


def test_it_takes_a_database(project, monkeypatch):
    url, query = f"sqlite:///{project.folder / 'loans.db'}", "select *\nfrom loans -- {all}: 'x'"
    loans().to_sql("loans", url, index=False)
    monkeypatch.setenv("LOANS_DB", url)
    spec = written(project, query, "--database-env", "LOANS_DB")
    assert spec.data.training == Database(database_env="LOANS_DB", query=query)
    assert (spec.name, spec.data.id, spec.data.target) == ("loans_db", "id", "repaid")


def test_it_takes_an_environment_and_names_paths_from_the_spec(project):
    data = loans()
    model = LogisticRegression().fit(data[["income", "debt"]], data["repaid"])
    joblib.dump(model, project.folder / "m.joblib")
    (project.folder / "specs").mkdir()
    options = ("--model", "m.joblib", "--environment", sys.executable, "--out", "specs/a.yaml")
    spec = written(project, "loans.csv", *options)
    assert (spec.data.training, spec.model.path) == ("../loans.csv", "../m.joblib")
    assert spec.explainers["nudged"].method == "linear_shap"
    assert "params" not in (project.folder / "specs" / "a.yaml").read_text()
    assert os.path.normpath(project.folder / "specs" / spec.model.environment) == sys.executable
    assert "Add --model" in project.woe("init", "loans.csv", "--environment", "recorded").err


def test_it_takes_an_endpoint_and_stores_no_token(project, monkeypatch):
    monkeypatch.setenv("TOKEN", "hunter2")
    signature = "['income': double (required), 'debt': double (required)]"
    with serving(scoring(lambda rows: rows["debt"], signature)) as server:
        url = f"{server.url}/invocations"
        spec = written(project, "loans.csv", "--model", url, "--token-env", "TOKEN")
    assert spec.model == ModelOptions(url=url, token_env="TOKEN")
    text = (project.folder / "audit.yaml").read_text()
    assert (list(spec.explainers), spec.hypotheses["repeat"].top_k) == (["issued"], 1)
    assert "hunter2" not in text


def test_a_forest_gets_its_exact_method_and_a_nudged_twin(tmp_path):
    text, spec, _ = start(tmp_path, loans())
    assert "model:\n  train: random_forest  # " in text
    nudged, robustness = spec.explainers["nudged"], spec.hypotheses["robust"]
    assert (spec.runs, nudged.method, nudged.vary.input) == ("auto", "tree_shap", 0.02)
    assert (robustness.reference, robustness.top_k) == ("unvaried", 4)
    assert robustness.explainers == ["nudged"]
    _, spec, _ = start(tmp_path, DATA[["home city", "member", "left"]])
    assert "nudged" not in spec.explainers


def test_one_hot_columns_are_one_reason_and_the_adverse_class_is_a_stated_guess(project):
    data = pd.get_dummies(loans(), columns=["region"], dtype=int).assign(has_car=1, has_loan=1)
    features = data.drop(columns=["id", "repaid"])
    model = LogisticRegression(max_iter=500).fit(features, data["income"] < 42)
    joblib.dump(model, project.folder / "m.joblib")
    project.save(data)
    ran = project.woe("init", "loans.csv", "--model", "m.joblib")
    spec = read_spec(project.folder / "audit.yaml").spec
    assert spec.data.groups == {"region": ["region_north", "region_south", "region_west"]}
    assert (spec.output, "a guess at the adverse class" in ran.err) == (True, True)
    above = model.predict_proba(features)[:, 1] > float(spec.data.where.split()[-1])
    assert above.mean() == pytest.approx(0.25, abs=0.02)
    assert {(h.match, h.sign) for h in spec.hypotheses.values()} == {("covers", "positive")}
