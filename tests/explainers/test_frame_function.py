"""`method: python` with `takes: frame`, on a model in this process."""

import numpy as np
import pandas as pd
import pytest

import woe_lib
from support import zoo
from woe_lib.errors import InputError


def explain(function, name="linear_pipeline", **options):
    member = zoo.member(name, "binary")
    rows = member.training.head(30)
    return woe_lib.explain(
        member.obj, member.training, rows, "python", 4, function=function, takes="frame", **options
    )


def test_it_gets_many_rows_on_which_the_model_can_be_called():
    member, sizes = zoo.member("lightgbm", "binary"), []

    def contributions(rows, seed):
        sizes.append(len(rows))
        values = member.obj.predict(rows, pred_contrib=True)[:, :-1]
        return pd.DataFrame(values, rows.index, rows.columns).iloc[::-1, ::-1]

    runs = explain(contributions, "lightgbm")
    fitted_on = zoo.categories(zoo.features()).head(30)
    expected = member.obj.predict(fitted_on, pred_contrib=True)[:, :-1]
    np.testing.assert_allclose(runs.values, np.repeat(expected[:, None], 4, axis=1))
    assert sizes.count(30) == 4


@pytest.mark.parametrize(
    ("function", "said"),
    [
        (lambda rows, seed: rows.isna().to_numpy(), "returned a ndarray"),
        (lambda rows, seed: rows.isna().drop(columns="plan"), '"plan" differ'),
        (lambda rows, seed: rows.isna().head(0), "returned 0 rows"),
        (lambda rows, seed: rows, 'finite numbers in "home town"'),
        (lambda rows: rows, r"raised TypeError.*function\(rows, seed\)"),
    ],
)
def test_a_wrong_answer_is_refused(function, said):
    with pytest.raises(InputError, match=said):
        explain(function)
