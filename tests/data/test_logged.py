import re

import numpy as np
import pandas as pd
import pytest

from woe_lib.data.logged import read_logged
from woe_lib.errors import InputError


def test_lines_may_come_in_any_order(tmp_path):
    values = np.random.default_rng(0).normal(size=(3, 12, 2))
    ids = ["007", "7", "NA"]
    lines = pd.DataFrame(values.reshape(-1, 2), columns=["a", "b"])
    lines = lines.assign(Row_ID=np.repeat(ids, 12), run=np.tile(np.arange(1, 13), 3))
    lines.sample(frac=1, random_state=0).to_csv(tmp_path / "runs.csv")
    row_ids, features, got = read_logged(tmp_path / "runs.csv")
    assert features == ["a", "b"]
    np.testing.assert_array_equal(got[[row_ids.index(row_id) for row_id in ids]], values)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("row_id,run,a\nx,0,1\nx,1,\n", 'line 3, column "a" is empty'),
        ("row_id,run,a\nx,0,1\nx,0,2\n", 'line 3, column "run" has "0", a run that row_id "x"'),
        ("row_id,run,a\nx,0,1\nx,1,2\ny,0,3\n", 'line 4: the number of runs for row_id "y" is 1'),
        ("row_id,run,a\nx,0.5,1\n", "not a whole number"),
        ("row_id,run,a\nx,0,1\nx,1,inf\n", "infinite"),
        ("row_id,a\nx,1\n", 'no column "run"'),
        ("row_id,run\nx,1\n", "0 columns besides"),
    ],
)
def test_refusals(tmp_path, text, message):
    (tmp_path / "runs.csv").write_text(text)
    with pytest.raises(InputError, match=re.escape(message)):
        read_logged(tmp_path / "runs.csv")
