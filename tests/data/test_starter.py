import numpy as np
import pandas as pd
import pytest
from ruamel.yaml import YAML

from support.tables import customers, load
from woe_lib.checks.check import findings_of
from woe_lib.data.columns.inputs import Inputs
from woe_lib.errors import InputError
from woe_lib.spec.audit import Spec
from woe_lib.starter import starter_spec

DATA = customers()
FEATURES = ["age", "income", "home city", "member"]


def start(folder, frame, *, inputs=None, target=None, name="t.csv", **written):
    """The spec's text, the spec, and the data as an audit would load it."""
    frame.to_csv(folder / name, index=False, **written)
    model = folder / "m.joblib" if inputs else None
    text = starter_spec(
        folder / name,
        folder,
        model_path=model,
        inputs=inputs or Inputs(),
        target=target,
        fast=not model,
    )
    spec = Spec.parse(YAML(typ="safe").load(text), "the spec")
    return text, spec, load(folder, inputs=inputs, trains=not model, **spec.data.model_dump())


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
    assert (spec.rows, spec.model.train) == (500, "random_forest")
    assert "target: left  # a guess" in text
    assert got.training.columns.tolist() == ["kids", *FEATURES]
    assert {finding.status for finding in findings_of(got.checks)} == {"pass"}


def test_a_file_without_a_header(tmp_path):
    _, spec, got = start(tmp_path, DATA, header=False, target="left")
    assert spec.data.columns == ["column_1", "column_2", "column_3", "column_4", "left"]
    assert len(got.training) + len(got.holdout) == 200
    _, spec, _ = start(tmp_path, DATA, header=False, inputs=Inputs(tuple(FEATURES)))
    assert spec.data.columns == [*FEATURES, "target"]


@pytest.mark.parametrize("inputs", [Inputs(tuple(FEATURES)), Inputs(count=4)])
@pytest.mark.parametrize("columns", [FEATURES, [*FEATURES, "left"], ["id", *FEATURES, "left"]])
def test_a_models_inputs_are_the_features(tmp_path, inputs, columns):
    _, spec, got = start(tmp_path, DATA.assign(id=np.arange(200))[columns], inputs=inputs)
    assert got.training.columns.tolist() == FEATURES
    assert (spec.rows, spec.model.path) == (50, "m.joblib")


@pytest.mark.parametrize("name", ["null", "1e3", 'a: "b" #c', "x\nrows: 1", "é\u2028\x85😀", "{x}"])
def test_odd_names_stay_text(tmp_path, name):
    data = DATA.rename(columns={"left": name, "age": f"{name}2"})
    _, spec, _ = start(tmp_path, data, target=name, name="2024 [a] #1.csv")
    assert (spec.data.target, spec.data.training, spec.rows) == (name, "2024 [a] #1.csv", 500)


def test_what_an_audit_would_refuse_is_refused_now(tmp_path):
    with pytest.raises(InputError, match=r'--target names "lefy".*"left"'):
        start(tmp_path, DATA, target="lefy")
    DATA.assign(age=[*range(199), "old"]).to_csv(tmp_path / "t.csv")
    with pytest.raises(InputError, match='line 201, column "age"'):
        starter_spec(
            tmp_path / "t.csv", tmp_path, model_path=None, inputs=Inputs(), target=None, fast=True
        )
