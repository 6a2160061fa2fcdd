"""`woe reasons --out` leaves the user's data, and who may read the file, as they were."""

import os
from contextlib import nullcontext

import pandas as pd
import pytest

from woe_lib.errors import InputError
from woe_lib.issuing.writing import check_destination, write_reasons
from woe_lib.spec.file import read_spec


@pytest.mark.parametrize(
    ("audit", "out", "refused"),
    [
        ("scored/*.csv", "scored/december.csv", True),
        ("scored/*.csv", "scored/new.csv", True),
        ("scored/*.csv", "link/december.csv", True),
        ("link/*.csv", "scored/new.csv", True),
        ("scored/*.csv", "scored/new.parquet", False),
        ("**/d*.csv", "scored/due.csv", True),
        ("**/d*.csv", "scored/reasons.csv", False),
        ("scored", "scored/december.csv", True),
        ("scored", "scored/new.parquet", True),
        ("scored", "scored/_reasons.csv", False),
        ("scored", "reasons.csv", False),
        ("latest.csv", "scored/december.csv", True),
        ("scored/december.csv", "scored/new.csv", False),
        ({"query": "from 'scored/*.csv' where region = 'north'"}, "scored/december.csv", True),
        ({"query": "select * from latest.csv"}, "scored/december.csv", True),
        ({"query": "select 'a/b', '/', '*' from 'scored/*.csv'"}, "reasons.csv", False),
    ],
)
def test_no_input_is_overwritten_or_added_to(project, audit, out, refused):
    folder = project.folder
    (folder / "scored").mkdir()
    (folder / "scored/december.csv").write_text("a,b\n1,2\n")
    (folder / "link").symlink_to("scored")
    (folder / "latest.csv").symlink_to("scored/december.csv")
    source = read_spec(folder / project.spec(data={"audit": audit}))
    with pytest.raises(InputError, match=r"which is data\.audit") if refused else nullcontext():
        check_destination(folder / out, source)


@pytest.mark.parametrize("mode", [0o600, 0o640])
def test_a_file_that_is_replaced_keeps_its_permissions(tmp_path, mode):
    part, out = tmp_path / "part.parquet", tmp_path / "reasons.csv"
    pd.DataFrame({"row_id": [7]}).to_parquet(part)
    out.touch(mode)
    os.utime(out, (0, 0))
    write_reasons([part], out)
    assert (out.stat().st_mode & 0o777, pd.read_csv(out)["row_id"].tolist()) == (mode, [7])
    assert out.stat().st_mtime > 0
