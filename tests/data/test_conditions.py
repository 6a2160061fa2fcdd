import re

import numpy as np
import pandas as pd
import pytest

from support.tables import customers, load
from woe_lib.checks.check import findings_of
from woe_lib.data.columns.inputs import ModelInputs
from woe_lib.data.dataset import Loading
from woe_lib.data.imported_runs import with_logged_runs
from woe_lib.errors import InputError
from woe_lib.spec.data import DataOptions

DATA = customers()
MODEL = ModelInputs(("age", "Home_City"))


def by_age(dataset, rows):
    return rows["age"].to_numpy() / 100


def never(dataset, rows):
    raise AssertionError("The model was called.")


def test_rows_are_filtered_before_they_are_sampled_but_validated_whole(tmp_path):
    where = """prediction > 0.5 and "home city" = 'Köln' and Home_City <> 'x' -- the old"""
    got = load(
        tmp_path, DATA, DATA, inputs=MODEL, where=where, predict=by_age, rows=5, target="left"
    )
    met = DATA.index[(DATA["age"] > 50) & (DATA["home city"] == "Köln")]
    expected = met[np.sort(np.random.default_rng(0).permutation(len(met))[:5])]
    assert got.row_ids == [str(at) for at in expected]
    assert got.audit_target.tolist() == DATA["left"][expected].tolist()
    assert got.target.tolist() == DATA["left"].tolist()
    assert f"5 of the {len(met)} rows of audit.csv where prediction > 0.5" in got.sampling_rule
    assert {finding.status for finding in findings_of(got.checks)} == {"pass"}


def test_the_model_is_called_only_when_a_condition_needs_it(tmp_path):
    where = """income is null and "left" <> 'prediction'"""
    got = load(tmp_path, DATA, inputs=MODEL, where=where, predict=never)
    assert got.available == DATA["income"].isna().sum()


def test_prediction_is_the_models_and_without_a_model_the_column(tmp_path):
    given = {"inputs": MODEL, "where": "prediction < 0.3"}
    data = DATA.assign(Prediction=0.0)
    assert load(tmp_path, data, predict=by_age, **given).available == (DATA["age"] < 30).sum()
    assert load(tmp_path, data, **given).available == 200


def test_backgrounds_are_positions_among_the_rows_that_are_trained_on(tmp_path):
    conditions = ["\"left\" = 'no'", "prediction < 0.3"]
    got = load(
        tmp_path, DATA, trains=True, target="left", background_where=conditions, predict=by_age
    )
    assert [positions.tolist() for positions in got.backgrounds.values()] == [
        np.flatnonzero(got.target == "no").tolist(),
        np.flatnonzero(got.training["age"] < 30).tolist(),
    ]


def test_logged_runs_are_filtered_too(tmp_path):
    DATA.to_csv(tmp_path / "t.csv", index=False)
    runs = pd.DataFrame({"row_id": range(20), "run": 0, "age": np.arange(20.0)})
    runs.to_csv(tmp_path / "runs.csv", index=False)
    options = DataOptions(audit="t.csv", where="member")
    got, logged = with_logged_runs(
        {"old": tmp_path / "runs.csv"}, options, tmp_path, None, Loading()
    )
    members = np.flatnonzero(DATA["member"][:20]).tolist()
    assert [int(row_id) for row_id in got.row_ids] == logged["old"].ravel().tolist() == members


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("agee > 1", "agee"),
        ("age > 100", "none of the 200 rows meets"),
        ("age", "not true or false"),
        ("prediction > 0", "needs the model's prediction"),
        ("true; select 1", "cannot be evaluated"),
        ("age > ?", "cannot be evaluated"),
        ("age in (select age from read_csv('{folder}/training.csv'))", "disabled"),
    ],
)
def test_refusals(tmp_path, where, message):
    with pytest.raises(InputError, match=f"(?s)^data.where is .*{re.escape(message)}"):
        load(tmp_path, DATA, where=where.format(folder=tmp_path))
