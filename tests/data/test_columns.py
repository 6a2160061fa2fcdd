from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from support.tables import customers, finding, load
from woe_lib.data.columns.inputs import Inputs
from woe_lib.errors import InputError

DATA = customers()


@pytest.mark.parametrize(
    ("logged", "digits"),
    [
        (["0.250", "NA", "1.000"], ["0.250", "", "1.000"]),
        (["0,250", None, "1.000,50"], ["0.250", "", "1000.50"]),
        (np.float32([0.1, np.nan, 0.123]), ["0.1", "", "0.123"]),
        ([Decimal("0.250"), None, Decimal("1.000")], ["0.250", "", "1.000"]),
        ([640, 700, 512], ["640", "700", "512"]),
    ],
)
def test_a_score_keeps_the_digits_logged_and_is_no_feature(tmp_path, logged, digits):
    pd.DataFrame({"x": [1, 2, 3], "pd": logged}).to_parquet(tmp_path / "t.parquet")
    got = load(tmp_path, "t.parquet", score="PD")
    assert got.scores.fillna("").tolist() == digits
    assert got.rows.columns.tolist() == ["x"]


@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
def test_the_files_own_spelling_of_each_level_is_kept(tmp_path, name):
    data = pd.DataFrame({"x": [1, 2, 3, 4], "home": [" own", " own", "own ", "rent"]})
    data.to_csv(tmp_path / "t.csv", index=False)
    data.astype({"home": "category"}).to_parquet(tmp_path / "t.parquet")
    got = load(tmp_path, name, data.assign(home=["own", " rent", "boat ", "own"]))
    assert got.training["home"].tolist() == ["own", "own", "own", "rent"]
    assert got.spellings == {"home": {"own": " own", "boat": "boat "}}


def test_wide_decimal_ids_keep_every_digit(tmp_path):
    ids = [10**19 + n for n in range(200)]
    amounts = [Decimal(n) / 10 for n in range(200)]
    DATA.assign(id=list(map(Decimal, ids)), amount=amounts).to_parquet(tmp_path / "t.parquet")
    got = load(tmp_path, {"query": "from 't.parquet'"}, id="id")
    assert got.row_ids == got.carried["id"].tolist() == list(map(str, ids))
    assert got.rows["amount"].tolist() == list(map(float, amounts))


def test_rows_without_a_target_are_not_trained_on(tmp_path):
    data = DATA.assign(member=DATA["member"].astype(object).mask(DATA.index % 50 == 7))
    got = load(tmp_path, data, trains=True, target="member")
    clean = load(tmp_path, data.dropna(subset="member"), trains=True, target="member")
    pd.testing.assert_frame_equal(got.training, clean.training)
    pd.testing.assert_series_equal(got.target, clean.target)
    assert got.rows["age"].tolist() == DATA["age"][map(int, got.row_ids)].tolist()
    assert "4 of the 200" in finding(got, "unlabelled_rows").message
    own = load(tmp_path, data, inputs=Inputs(("age",)), target="member")
    assert (len(own.training), own.target.isna().sum()) == (200, 4)


def test_the_width_is_checked_before_the_expectations(tmp_path):
    def refuse(width):
        raise InputError(f"{width} features")

    with pytest.raises(InputError, match="4 features"):
        load(tmp_path, DATA, target="left", expectations="absent.json", check_width=refuse)
