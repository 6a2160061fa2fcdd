import re

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from support.tables import customers, finding, load
from woe_lib import limits
from woe_lib.data.columns.inputs import ModelInputs
from woe_lib.data.sampling import Sampling, hold_out
from woe_lib.errors import InputError
from woe_lib.names import Matcher

DATA = customers()
FEATURES = DATA.drop(columns="left")


def test_training_holds_out_a_fifth_of_each_class_and_audits_it(tmp_path):
    got = load(tmp_path, DATA, trains=True, target="LEFT")
    held = [int(row_id) for row_id in got.row_ids]
    assert got.holdout_target.value_counts().to_dict() == {"no": 30, "yes": 10}
    assert_frame_equal(got.rows, FEATURES.iloc[held].reset_index(drop=True))
    assert_frame_equal(got.holdout, got.rows)
    assert_frame_equal(got.training, FEATURES.drop(held).reset_index(drop=True))
    assert got.target.tolist() == DATA["left"].drop(held).tolist()
    assert got.sampling_rule == "All 40 held-out rows of training.csv."


def test_rare_classes_stay_in_training_and_quantities_are_split_too():
    assert 50 not in hold_out(pd.Series(["a"] * 50 + ["b"]), seed=0)
    assert len(hold_out(pd.Series(np.linspace(0, 1, 100)), seed=0)) == 20


def test_the_sample_depends_only_on_the_seed_and_the_number_of_rows(tmp_path):
    one, other = (load(tmp_path, customers(seed=s), rows=7, seed=3) for s in (0, 1))
    assert one.row_ids == other.row_ids == sorted(one.row_ids, key=int)
    assert len(one.rows) == 7
    assert "7 of the 200 rows" in one.sampling_rule
    assert one.row_ids == [str(i) for i in sorted(np.random.default_rng(3).permutation(200)[:7])]
    for rows in (20, "all"):
        positions, turns = Sampling(200, "rows", 3).draw(rows)
        assert [str(at) for at in positions[turns < 7]] == one.row_ids


def test_the_model_decides_names_order_and_types(tmp_path):
    data = DATA.assign(zip=["01", "02"] * 100)
    inputs = ModelInputs(("Home_City", "zip", "AGE", "member"), text=frozenset({"zip", "member"}))
    got = load(tmp_path, data, inputs=inputs, segments=["LEFT"], groups={"g": ["age", "ZIP"]})
    assert got.rows.columns.tolist() == list(inputs.names)
    assert set(got.rows["zip"]) == {"01", "02"}
    assert set(got.rows["member"]) == {"True", "False"}
    assert got.carried["left"].tolist() == DATA["left"].tolist()
    assert (got.segments, got.groups) == (["left"], {"g": ["AGE", "zip"]})


def test_ids_keep_their_zeros_and_an_unnamed_index_is_no_feature(tmp_path):
    ids = [f"{i:05}" for i in range(200)]
    FEATURES.assign(id=ids).to_csv(tmp_path / "t.csv")
    got = load(tmp_path, "t.csv", id="id")
    assert got.row_ids == got.carried["id"].tolist() == ids
    assert_frame_equal(got.training, FEATURES)


def test_the_audit_table_is_typed_like_the_training_table(tmp_path):
    training = pd.DataFrame(
        {
            "code": ["1", "2", "3+"],
            "ratio": np.float32([0.1, 0.2, 0.3]),
            "count": pd.array([1, None, 3], "Int64"),
            "grade": pd.Categorical(["b", "a", "b"], ["b", "a"], ordered=True),
            "flag": [True, False, True],
            "day": pd.to_datetime(["2024-01-01", "2024-01-02", "2024-01-03"]),
        }
    )
    training.to_parquet(tmp_path / "t.parquet")
    got = load(tmp_path, "t.parquet", training[:2].astype({"flag": int}).iloc[:, ::-1])
    assert_frame_equal(got.training, training)
    assert_frame_equal(got.rows, training[:2])


def test_gaps_and_fractions_in_the_audit_table_are_not_cast_away(tmp_path):
    audit = FEATURES[:2].assign(age=[30.5, np.nan], member=[True, None])
    got = load(tmp_path, FEATURES, audit)
    assert got.rows["age"][0] == 30.5
    assert got.rows[["age", "member"]].iloc[1].isna().all()


def test_hashes_follow_every_cell_but_not_the_form(tmp_path):
    def hashed(source):
        return load(tmp_path, source, inputs=ModelInputs(("age", "income")), rows=1).training_hash

    DATA.to_parquet(tmp_path / "t.parquet")
    DATA.iloc[:, ::-1].rename(columns=str.upper).to_csv(tmp_path / "t.csv", sep=";", decimal=",")
    assert hashed(DATA) == hashed("t.parquet") == hashed("t.csv")
    for column, value in (("income", np.nextafter(DATA["income"][199], 0)), ("left", "maybe")):
        changed = DATA.copy()
        changed.loc[199, column] = value
        assert hashed(changed) != hashed(DATA)


def test_dates_and_ids_are_left_out_of_training_and_reported(tmp_path):
    days = pd.date_range("2024-01-01", periods=200).strftime("%d/%m/%Y")
    data = DATA.assign(joined=days, name=[f"n{i}" for i in range(200)])
    trained = load(tmp_path, data, trains=True, target="left")
    assert trained.training.columns.tolist() == FEATURES.columns.tolist()
    assert '"joined" were left out' in finding(trained, "date_column").message
    assert '"name"' in finding(trained, "id_like_column").message
    given = load(tmp_path, data, target="left")
    assert {"joined", "name"} < set(given.training)
    assert finding(given, "date_column").status == "warn"


def test_a_declared_category_may_mix_numbers_and_words(tmp_path):
    got = load(tmp_path, DATA.assign(kids=["0", "1", "2", "3+"] * 50), categorical=["KIDS", "age"])
    assert set(got.rows["kids"]) == {"0", "1", "2", "3+"}
    assert (got.categorical, got.rows["age"].dtype) == (["age", "kids"], np.int64)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (
            {"target": "lefy"},
            'data.target names "lefy", which is not a column of training.csv. Did',
        ),
        ({"drop": ["zzz"]}, 'data.drop names "zzz"'),
        ({"segments": ["zzz"]}, 'data.segments names "zzz"'),
        ({"groups": {"g": ["age"], "h": ["age"]}}, 'data.groups.h names "age", which is already'),
        ({"groups": {"age": ["income"]}}, "data.groups.age has the name of a feature"),
        ({"id": "left"}, 'line 4, column "left" has "no", a duplicate of the id at line 3'),
        ({"id": "income"}, 'line 5, column "income" is empty, but every row needs an id'),
        ({"trains": True}, "data.target is missing"),
        (
            {"inputs": ModelInputs(("agee",))},
            'has no column "agee", which the model takes. Did you',
        ),
        ({"inputs": ModelInputs(("age",)), "target": "age"}, "which the model takes as an input"),
        ({"inputs": ModelInputs(count=4)}, "but the model takes 4"),
        ({"audit": DATA.drop(columns="age")}, 'audit.csv has no column "age"'),
        ({"audit": DATA.assign(age="old")}, 'audit.csv: line 2, column "age" has "old"'),
        ({"audit": DATA.assign(left=1)}, "the training data has text there"),
        ({"audit": DATA.assign(member="y")}, "the training data has True and False there"),
        ({"audit": DATA[:0]}, "audit.csv has no data rows"),
    ],
)
def test_refusals(tmp_path, given, message):
    with pytest.raises(InputError, match=re.escape(message)):
        load(tmp_path, DATA, **given)


def test_too_many_features_are_refused(tmp_path):
    wide = pd.DataFrame(np.ones((2, limits.FEATURES + 1))).add_prefix("x")
    with pytest.raises(InputError, match="2,001 features"):
        load(tmp_path, wide)


def test_an_exact_name_wins_and_a_doubtful_one_is_refused():
    matcher = Matcher(["a b", "a_b", "Age"])
    assert [matcher.find(name) for name in ("a_b", " AGE", "x")] == ["a_b", "Age", None]
    with pytest.raises(InputError, match="could mean"):
        matcher.find("AB")
