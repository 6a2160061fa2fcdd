import subprocess
import sys

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from support.tables import customers, read
from woe_lib.data.read.sources import fingerprint, source_label
from woe_lib.errors import InputError
from woe_lib.spec.data import Query

CLEAN = customers(30)


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "q=1 [old, new]"
    (folder / "parts").mkdir(parents=True)
    CLEAN[10:].to_parquet(folder / "parts/b.parquet", index=False)
    CLEAN[:10].to_parquet(folder / "parts/a.parquet", index=False)
    (folder / "parts/_SUCCESS").touch()
    return folder


@pytest.mark.parametrize(
    "source", ["parts", "parts/*.parquet", "**/*.parquet", Query(query="from 'parts/*.parquet';")]
)
def test_files_are_read_in_sorted_order(folder, source):
    assert_frame_equal(read(folder, source), CLEAN)


def test_files_may_differ_in_format_and_in_the_order_and_case_of_columns(folder):
    (folder / "parts/b.parquet").unlink()
    CLEAN.iloc[10:, ::-1].rename(columns=str.upper).to_csv(folder / "parts/b.csv", index=False)
    assert_frame_equal(read(folder, "parts"), CLEAN, check_exact=True)
    CLEAN.drop(columns="age").to_csv(folder / "parts/c.csv", index=False)
    with pytest.raises(InputError, match=r'c\.csv and .* differ in the columns "age"'):
        read(folder, "parts")


def test_a_fault_is_placed_in_its_own_file(tmp_path):
    (tmp_path / "1.csv").write_text("a,b\n1,2\n3,4\n")
    (tmp_path / "2.csv").write_text("a,b\n5,6\nx,8\n")
    with pytest.raises(InputError, match=r'^2\.csv: line 3, column "a"'):
        read(tmp_path, "*.csv")


def test_partition_folders_become_columns(tmp_path):
    frame = pd.DataFrame({"x": [0.5, 1.5], "year": [2020, 2021]})
    frame.to_parquet(tmp_path / "set", partition_cols=["year"])
    assert_frame_equal(read(tmp_path, "set"), frame)


def test_a_query_may_pivot(folder):
    query = (
        "pivot 'parts/*.parquet' on \"left\" using max(age) group by member order by member; -- x"
    )
    expected = CLEAN.pivot_table("age", "member", "left", "max")
    assert (
        read(folder, Query(query=query))[["no", "yes"]].values.tolist() == expected.values.tolist()
    )


def test_a_query_gives_plain_numbers(folder):
    got = read(folder, Query(query="select 0.1 as d, sum(age) as s from 'parts/*.parquet'"))
    assert got.to_numpy().tolist() == [[0.1, CLEAN["age"].sum()]]


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("copy (select 1) to 'out.csv'", "exactly one SELECT"),
        ("copy (pivot (select 1 a, 2 b) on b using sum(a)) to 'out.csv'", "exactly one SELECT"),
        ("create table t as pivot (select 1 a, 2 b) on b using sum(a)", "exactly one SELECT"),
        ("select 1; select 2", "exactly one SELECT"),
        ("from 'absent.csv'", "absent.csv"),
        ("select 1 as a where false", "no data rows"),
    ],
)
def test_bad_queries(folder, query, message):
    with pytest.raises(InputError, match=message):
        read(folder, Query(query=query))
    assert not (folder / "out.csv").exists()


def test_a_query_cannot_fetch_extensions(folder):
    query = Query(query="select current_setting('autoinstall_known_extensions') as fetches")
    assert read(folder, query)["fetches"].tolist() == [False]


@pytest.mark.parametrize("source", ["parts", Query(query="from 'parts/*.parquet'")])
def test_the_fingerprint_follows_the_content_and_not_the_place(folder, source):
    before = fingerprint(source, folder)
    moved = folder.rename(folder.with_name("moved"))
    assert fingerprint(source, moved) == before
    CLEAN[:10].assign(age=1).to_parquet(moved / "parts/a.parquet", index=False)
    assert fingerprint(source, moved) != before


def test_a_missing_file_is_refused_with_the_nearest_name(folder):
    with pytest.raises(InputError, match=r'does not exist.*Did you mean "a\.parquet"'):
        fingerprint("parts/aa.parquet", folder)
    assert source_label("parts/a.parquet", folder) == "a.parquet"


def test_importing_leaves_the_slow_libraries_alone():
    code = "import sys, woe_lib.data.dataset; print('great_expectations' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
