import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from woe_lib.data.columns.encoding import Encoding

COLUMNS = {
    "float": pd.Series([0.1, np.nan, 2.5, 7.0]),
    "float32": pd.Series([0.1, 0.2, 0.3, np.nan], dtype="float32"),
    "two float32": pd.Series([0.1, 0.2, 0.1, np.nan], dtype="float32"),
    "int": pd.Series([5, 1, 9, 1], dtype="int8"),
    "nullable": pd.Series([5, None, 9, 1], dtype="Int64"),
    "two nullable": pd.Series([5, None, 1, 1], dtype="Int64"),
    "bool": pd.Series([True, False, True, True]),
    "bool with gaps": pd.Series([True, np.nan, False, True], dtype=object),
    "boolean": pd.Series([True, None, False, True], dtype="boolean"),
    "text": pd.Series(["b", None, "a", "b"], dtype="str"),
    "category": pd.Series(pd.Categorical(["b", None, "a", "b"], ["z", "b", "a"], ordered=True)),
    "date": pd.Series(pd.to_datetime(["2024-01-02", None, "2024-01-01", "2024-01-03"])),
    "constant": pd.Series([7, 7, 7, 7]),
    "empty": pd.Series([np.nan] * 4),
}


@pytest.mark.parametrize("kind", COLUMNS)
def test_decoding_gives_back_values_and_types(kind):
    frame = COLUMNS[kind].to_frame("x")
    encoding = Encoding.fit(frame, frame)
    assert_frame_equal(encoding.decode(encoding.encode(frame)), frame, check_exact=True)


def test_codes_are_sorted_then_missing_then_unseen():
    training, rows = pd.DataFrame({"x": ["c", "b"]}), pd.DataFrame({"x": ["a", None, "c", "b"]})
    assert Encoding.fit(training, rows).encode(rows).ravel().tolist() == [3, 2, 1, 0]


def test_a_gap_in_the_rows_does_not_change_the_type_of_a_batch_without_one():
    training = pd.DataFrame({"flag": [True, False], "n": [1, 2]})
    rows = pd.DataFrame({"flag": [np.nan, True], "n": [np.nan, 2.5]})
    encoding = Encoding.fit(training, rows)
    assert_frame_equal(encoding.decode(encoding.encode(training)), training)
    assert_frame_equal(encoding.decode(encoding.encode(rows)), rows)


def test_fractions_for_a_whole_number_column_stay_unrounded():
    training = pd.DataFrame({"n": [1, 2, 3]})
    assert Encoding.fit(training, training).decode(np.array([[1.5]]))["n"].tolist() == [1.5]


@pytest.mark.parametrize("stranger", ["z", None])
def test_a_value_without_a_code_does_not_borrow_another(stranger):
    training = pd.DataFrame({"x": ["a", "b"]})
    with pytest.raises(ValueError, match="has no code"):
        Encoding.fit(training, training).encode(pd.DataFrame({"x": [stranger]}))
