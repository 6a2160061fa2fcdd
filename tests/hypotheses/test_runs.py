import pickle

import numpy as np
import pandas as pd
import pytest

from woe_lib.errors import InputError
from woe_lib.runs import Runs


def shifted(rows, run):
    return rows + run


def runs_of(**fields):
    return Runs(
        values=np.arange(24.0).reshape(4, 3, 2),
        features=["a", "b"],
        seeds=[7, 8, 9],
        class_labels=list("wxyz"),
        predictions=np.arange(4.0),
        scale="value",
        deterministic=np.array([True, False, False, True]),
        index=pd.Index([40, 30, 20, 10]),
        rows=pd.DataFrame({"a": [1, 2, 3, 4], "b": 0}),
        **fields,
    )


@pytest.mark.parametrize("rows", [slice(1, None, 2), [1, -1], np.arange(4) % 2 == 1])
def test_a_slice_keeps_everything_about_its_rows(rows):
    changed = np.eye(4, 3, dtype=bool)
    whole = runs_of(unvaried=runs_of(), nudge=shifted, decision_changed=changed)
    part = pickle.loads(pickle.dumps(whole[rows]))
    for each in (part, part.unvaried):
        assert each.values.tolist() == whole.values[[1, 3]].tolist()
        assert (each.class_labels, list(each.index)) == (["x", "z"], [30, 10])
        assert (list(each.predictions), list(each.deterministic)) == ([1, 3], [False, True])
    assert part.decision_changed.tolist() == changed[[1, 3]].tolist()
    assert part.inputs(2)["a"].to_dict() == {30: 4, 10: 6}
    assert part.unvaried.inputs(2)["a"].to_dict() == {30: 2, 10: 4}


def test_one_row_is_still_runs():
    assert [each.values.shape for each in runs_of()] == [(1, 3, 2)] * 4


def test_the_long_table_has_a_line_for_every_value():
    frame = runs_of().to_frame()
    assert len(frame) == 24
    line = {"row_id": "2", "row_label": 20, "run": 1, "seed": 8, "feature": "b", "value": 15.0}
    assert frame.iloc[15].to_dict() == line


@pytest.mark.parametrize("rows", ["a", (0, 1), [True, False], [9], slice("a", "b"), 0.5, None])
def test_rows_are_taken_only_by_position(rows):
    with pytest.raises(InputError, match="by position"):
        runs_of()[rows]


@pytest.mark.parametrize("run", [3, -1, 0.5, True])
def test_a_run_that_was_not_made_is_refused(run):
    with pytest.raises(InputError, match="from 0 to 2"):
        runs_of().inputs(run)
