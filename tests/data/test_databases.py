"""Databases, on SQLite. test_servers.py has PostgreSQL."""

import sqlite3
import sys
import traceback
from contextlib import closing

import pytest
from pandas.testing import assert_frame_equal

from support.tables import customers, load, read
from woe_lib.data.read import database
from woe_lib.data.read.sources import fingerprint
from woe_lib.errors import InputError
from woe_lib.spec.data import Database, DataOptions

DATA = customers().assign(id=range(5, 1005, 5), member=lambda data: data["member"].astype(int))


@pytest.fixture
def db(tmp_path, monkeypatch):
    monkeypatch.setenv("LOANS_DB", f"sqlite:///{tmp_path / 'loans.db'}")
    monkeypatch.setattr(database, "_BATCH_ROWS", 3)
    with closing(sqlite3.connect(tmp_path / "loans.db", isolation_level=None)) as connection:
        DATA.to_sql("loans", connection, index=False)
        yield connection


def on(query):
    return Database(database_env="LOANS_DB", query=query)


def test_with_an_id_any_order_gives_the_audit_of_the_sorted_file(db, tmp_path):
    DATA.to_parquet(tmp_path / "t.parquet")
    given = {"trains": True, "target": "left", "id": "ID", "rows": 9}
    expected = load(tmp_path, "t.parquet", **given)
    sources = [on(f"select * from loans order by {order}") for order in ("age", "id desc")]
    for source in sources:
        got = load(tmp_path, source, **given)
        assert (got.row_ids, got.training_hash) == (expected.row_ids, expected.training_hash)
        assert_frame_equal(got.training, expected.training, check_exact=True)
    assert len({fingerprint(source, tmp_path, id_column="id") for source in sources}) == 1


def test_a_source_is_read_once_for_each_folder_of_copies(db, tmp_path):
    source, copies = on("select * from loans"), tmp_path / "copies"
    copies.mkdir()
    before = fingerprint(source, tmp_path, copies)
    db.execute("update loans set age = 1 where id = 5")
    assert load(tmp_path, source, copies=copies).rows["age"][0] == DATA["age"][0]
    assert fingerprint(source, tmp_path, copies) == before != fingerprint(source, tmp_path)


def test_odd_results(db, tmp_path):
    query = "select a.age, b.age, '5%:x' as t from loans a join loans b using (id) order by id"
    got = read(tmp_path, on(query))
    assert (got["age"].tolist(), got["t"][0]) == (DATA["age"].tolist(), "5%:x")
    db.execute("update loans set age = 'old' where id = 50")
    with pytest.raises(InputError, match='LOANS_DB: row 10, column "age" has "old"'):
        read(tmp_path, on("select * from loans"))
    with pytest.raises(InputError, match="no data rows"):
        read(tmp_path, on("select * from loans where 0"))


def test_a_query_cannot_write(db, tmp_path):
    with pytest.raises(InputError, match="readonly"):
        read(tmp_path, on("delete from loans returning *"))
    assert db.execute("select count(*) from loans").fetchall() == [(200,)]


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("", "LOANS_DB is not set"),
        ("host=db password=hunter2", "no valid URL"),
        ("postgresql://me:p@hunter2@/loans", "%40"),
        ("postgres://me:hunter2@/loans", "such as postgresql://"),
        ("postgresql+psycopg://me:hunter2@/loans", r'pip install "psycopg\[binary\]"'),
        ("sqlite://me:hunter2@/loans?password=hunter2", "failed"),
    ],
)
def test_no_refusal_shows_the_password(tmp_path, monkeypatch, url, message):
    monkeypatch.setenv("LOANS_DB", url)
    monkeypatch.setitem(sys.modules, "psycopg", None)
    with pytest.raises(InputError, match=message) as refusal:
        read(tmp_path, on("select 1"))
    assert "hunter2" not in "".join(traceback.format_exception(refusal.value))


@pytest.mark.parametrize(
    "source",
    [
        "postgresql://me:hunter2@db/loans",
        "s3://key:a/hunter2@risk/t.csv",
        "az://risk/t.csv?sig=hunter2",
        {"database_env": "postgresql://me:hunter2@db/loans", "query": "select 1"},
    ],
)
def test_a_spec_may_hold_no_password(source):
    with pytest.raises(InputError, match="environment variable") as refusal:
        DataOptions.parse({"training": source}, "data")
    assert "hunter2" not in str(refusal.value)


def test_a_missing_bucket_driver_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "gcsfs", None)
    with pytest.raises(InputError, match="pip install gcsfs"):
        read(tmp_path, "gs://risk/t.csv")
