import numpy as np
import pandas as pd
import pytest

from woe_lib.data.columns.encoding import Encoding
from woe_lib.errors import InputError
from woe_lib.models.adapt import adapt
from woe_lib.models.checks import check_round_trip
from woe_lib.models.importance import permutation_importances
from woe_lib.models.predictor import Predictor


def predictor(function, frame):
    return Predictor(adapt(function), Encoding.fit(frame, frame))


def test_a_column_that_encoding_changes_is_named():
    frame = pd.DataFrame({"a": [1.0, 2, 3], "code": 2**60 + np.arange(3)})
    with pytest.raises(InputError, match='when "code" pass'):
        check_round_trip(predictor(lambda rows: rows["code"] % 2 + rows["a"], frame), frame)


def test_a_random_model_is_refused():
    frame, rng = pd.DataFrame({"a": [1.0, 2, 3]}), np.random.default_rng(0)
    with pytest.raises(InputError, match="from one call to the next"):
        check_round_trip(predictor(lambda rows: rng.random(len(rows)), frame), frame)


def test_importances_of_a_linear_function_have_a_closed_form():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(5000, 4)), columns=list("abcd"))
    frame["d"] = frame["c"]
    model = predictor(lambda rows: 3 * rows["a"] + rows["c"] - rows["d"], frame)
    found = permutation_importances(model, frame.to_numpy(), [[0], [1], [2], [2, 3]], seed=0)
    # Two standard normal draws lie 2 / sqrt(pi) apart on average. Together, c and d cancel.
    expected = np.array([3, 0, 1, 0]) * 2 / np.sqrt(np.pi)
    np.testing.assert_allclose(found, expected, rtol=0.08, atol=1e-12)
