import json
from decimal import Decimal
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import woe_lib
from support.tables import customers, finding, load
from woe_lib.checks.check import findings_of
from woe_lib.data.columns.inputs import ModelInputs
from woe_lib.data.columns.projection import principal_plane
from woe_lib.data.columns.segments import segment_labels
from woe_lib.errors import InputError
from woe_lib.explainers.frames import feature_frames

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
    own = load(tmp_path, data, inputs=ModelInputs(("age",)), target="member")
    assert (len(own.training), own.target.isna().sum()) == (200, 4)


def test_the_width_is_checked_before_the_expectations(tmp_path):
    def refuse(width, rows):
        raise InputError(f"{width} features")

    with pytest.raises(InputError, match="4 features"):
        load(tmp_path, DATA, target="left", expectations="absent.json", check_width=refuse)


RATIO = DATA.assign(ratio=np.where(DATA.index % 3 == 0, np.inf, DATA["age"] / 7))


def test_infinities_reach_a_model_that_may_take_them(tmp_path):
    got = load(tmp_path, RATIO, RATIO, target="left")
    assert got.rows["ratio"].tolist() == RATIO["ratio"].tolist()
    assert {each.status for each in findings_of(got.checks)} == {"pass"}
    assert np.isfinite(principal_plane(got.rows)).all()
    assert segment_labels(got.rows["ratio"]).notna().all()
    for ratio in (-np.inf, 1e6):
        far = load(tmp_path, RATIO, RATIO.replace({"ratio": {np.inf: ratio}}), target="left")
        assert '"ratio" in 67 of 200 rows' in finding(far, "out_of_range").message


def test_only_a_model_trained_here_is_offered_gaps_for_infinities(tmp_path):
    with pytest.raises(InputError, match=r"is infinite.*data\.missing"):
        load(tmp_path, RATIO, trains=True, target="left")
    with pytest.raises(InputError, match=r'line 2, column "ratio".*as production does\.$'):
        load(tmp_path, RATIO, inputs=ModelInputs(finite=True))
    hidden = load(tmp_path, RATIO, missing=["inf"])
    assert '"ratio"' in finding(hidden, "infinity_as_missing").message


def test_explain_takes_infinities_and_dates():
    days = pd.date_range("2024-01-01", periods=200)
    frame = RATIO[["ratio"]].assign(day=days)

    def model(rows):
        return np.isinf(rows["ratio"]) + 0.5 * pd.to_datetime(rows["day"]).dt.month

    runs = woe_lib.explain(model, frame, frame[:1], "kernel_shap", runs=1, background=200)
    assert runs.values[0, 0] == pytest.approx([1 - 67 / 200, 0.5 * (1 - np.mean(days.month))])


def test_a_repeated_column_is_refused_only_if_it_is_used_and_differs(tmp_path):
    same = pd.concat([DATA, DATA["age"]], axis=1)
    assert load(tmp_path, same).rows["age"].tolist() == DATA["age"].tolist()
    other = pd.concat([DATA, DATA["age"] + 1], axis=1)
    for given in ({"drop": ["age"]}, {"inputs": ModelInputs(("income",))}):
        got = load(tmp_path, other, **given)
        assert "age" not in got.carried
        assert '"age", which differ' in finding(got, "text_passed_over").message
    for given in ({}, {"id": "age"}, {"score": "age"}, {"drop": ["age"], "segments": ["age"]}):
        with pytest.raises(InputError, match='several columns named "age"'):
            load(tmp_path, other, **given)


def test_a_date_may_be_infinity(tmp_path):
    query = """select * from (values (1, date '2024-01-31', timestamp '-infinity'),
        (2, date 'infinity', timestamp '2024-01-31 10:00'), (3, null, null)) t(x, ends, starts)"""
    got = load(tmp_path, {"query": query})
    assert got.rows["ends"].fillna("").tolist() == ["2024-01-31", "infinity", ""]
    assert got.rows["starts"][0] == "-infinity"
    assert pd.Timestamp(got.rows["starts"][1]) == pd.Timestamp("2024-01-31 10:00")
    assert '"ends", "starts"' in finding(got, "date_column").message


def test_what_would_pass_in_silence_is_said(tmp_path):
    data = DATA.assign(opened=45_000 + DATA["age"], salary=45_000 + DATA["age"], extra=1.5)
    data.loc[5, "home city"] = "São\xa0Paulo"
    got = load(tmp_path, data, trains=True, target="left")
    assert '"salary", "extra".' in finding(got, "trained_features").message
    assert 'The numbers in "opened" look like dates' in finding(got, "date_column").message
    assert r"'São\xa0Paulo'" in finding(got, "similar_categories").message


def test_an_expectation_takes_its_parameter_from_the_suite(tmp_path):
    bounds = {"column": "age", "min_value": {"$PARAMETER": "adult"}}
    suite = {"expectations": [{"type": "expect_column_values_to_be_between", "kwargs": bounds}]}
    (tmp_path / "s.json").write_text(json.dumps(suite))
    with pytest.raises(InputError, match=r'expectation 1 takes min_value from the \$PARAMETER "ad'):
        load(tmp_path, DATA, expectations="s.json")
    (tmp_path / "s.json").write_text(json.dumps(suite | {"suite_parameters": {"adult": 21}}))
    got = load(tmp_path, DATA, expectations="s.json")
    assert f"by {(DATA['age'] < 21).sum()} of" in finding(got, "user_expectations").message


def test_inputs_may_be_renamed_or_optional(tmp_path):
    written = ["hours-per-week", "1stFloor", "share%", "share", "a<b"]
    data = pd.DataFrame(np.arange(15).reshape(3, 5), columns=written)
    names = ("hours_per_week", "_1stFloor", "share_", "bonus")
    inputs = ModelInputs(names, optional=frozenset({"bonus", "share_"}))
    got = load(tmp_path, data, inputs=inputs, categorical=["hours-per-week"])
    assert got.rows.iloc[0].to_dict() == {"hours_per_week": 0, "_1stFloor": 1, "share_": 2}
    assert got.categorical == ["hours_per_week"]
    frames = feature_frames(SimpleNamespace(inputs=inputs), data, data)
    pd.testing.assert_frame_equal(frames[1], got.rows)
    with pytest.raises(InputError, match='no column "a>b"'):
        load(tmp_path, data, inputs=ModelInputs(("a>b",)))
