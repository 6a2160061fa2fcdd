"""Databases, on SQLite. test_servers.py has PostgreSQL."""

import os
import sqlite3
import sys
import traceback
from contextlib import closing, nullcontext
from pathlib import Path

import pytest
from pandas.testing import assert_frame_equal
from sqlalchemy.dialects.sqlite.base import SQLiteDialect

from support.http import Reply, serving
from support.tables import customers, load, read
from woe_lib.data.read import buckets, database
from woe_lib.data.read.sources import fingerprint
from woe_lib.data.read.statement import refuse_writes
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


@pytest.mark.parametrize(
    "query",
    [
        "delete from loans where age > 30",
        "/* select */ DROP table loans",
        "select 1; delete from loans",
        "with old as (select 1) delete from loans",
        "with old as (select 1) update loans set age = 1",
        "with old as (select 1) replace into loans (age) values (1)",
        "",
    ],
)
def test_a_query_that_writes_is_not_sent_where_nothing_would_undo_it(
    db, tmp_path, monkeypatch, query
):
    monkeypatch.setattr(database, "_READ_ONLY", {})
    monkeypatch.setattr(SQLiteDialect, "do_rollback", lambda _, connection: connection.commit())
    with pytest.raises(InputError, match="LOANS_DB was not sent"):
        read(tmp_path, on(query))
    assert db.execute("select sum(age) from loans").fetchall() == [(DATA["age"].sum(),)]


def test_the_connection_is_read_only_too(db, tmp_path, monkeypatch):
    monkeypatch.setattr(database, "refuse_writes", lambda *_: None)
    with pytest.raises(InputError, match="readonly"):
        read(tmp_path, on("delete from loans returning *"))
    assert db.execute("select count(*) from loans").fetchall() == [(200,)]


@pytest.mark.parametrize(
    ("dialect", "query", "only_reads"),
    [
        ("mssql", "select top 3 [delete], N'drop' from t with (nolock); -- ; drop", True),
        ("mssql", "select 1 delete from t", False),
        ("mssql", "select 1 exec('drop table t')", False),
        ("mssql", "select * into copy from t", False),
        ("postgresql", "(select $$; delete$$, t.update, 1 as merge from t) union table u", True),
        ("postgresql", "with gone as (delete from t returning *) select * from gone", False),
        ("postgresql", r"select '\'; delete from t --'", False),
        ("mysql", r"select '\'; delete from t --', truncate(x, 2), `drop` from t # drop", True),
        ("databricks", "select * except (a) from t version as of 3 qualify n = 1", True),
        ("databricks", "from t insert overwrite table u select *", False),
        ("databricks", "vacuum t", False),
        ("snowflake", "select v:a.b::int from t at(offset => -60) // drop", True),
        ("unheard_of", 'select "update", grant, last_update from t', True),
        ("unheard_of", "select 'open", False),
    ],
)
def test_words_are_told_from_names_text_and_comments_by_the_dialect(dialect, query, only_reads):
    with nullcontext() if only_reads else pytest.raises(InputError, match="was not sent"):
        refuse_writes(query, dialect, "the query")


@pytest.mark.parametrize("url", ["sqlite:///{}", "sqlite:///file:{}?uri=true"])
def test_a_mistyped_file_is_not_made(db, tmp_path, monkeypatch, url):
    monkeypatch.setenv("LOANS_DB", url.format(tmp_path / "laons.db"))
    with pytest.raises(InputError, match=r"does not exist|unable to open"):
        read(tmp_path, on("select * from loans"))
    assert not (tmp_path / "laons.db").exists()
    monkeypatch.setenv("LOANS_DB", url.format(tmp_path / "loans.db"))
    assert len(read(tmp_path, on("select * from loans"))) == len(DATA)


def test_a_url_may_have_an_at_sign_in_its_query(monkeypatch):
    monkeypatch.setenv("LOANS_DB", "postgresql://me:hunter2@db/loans?application_name=me@risk")
    url = database._url("LOANS_DB")
    assert (url.password, url.host, url.query["application_name"]) == ("hunter2", "db", "me@risk")


def test_a_reason_on_the_second_line_is_kept_and_quoted_rows_are_not():
    snowflake = "002003 (42S02): SQL compilation error:\nObject 'LAONS' does not exist."
    assert database._reason(snowflake).endswith("error: Object 'LAONS' does not exist.")
    assert database._reason("bad value\nDETAIL: Ann, 31\nLINE 1: select") == "bad value"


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


@pytest.mark.parametrize("scheme", ["az", "abfs", "abfss"])
def test_an_azure_address_leads_to_its_own_account(monkeypatch, scheme):
    for name in [name for name in os.environ if name.startswith("AZURE_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("AZURE_STORAGE_ACCOUNT_NAME", "other")
    address = f"{scheme}://risk@bank.dfs.core.windows.net/2026/t.csv"

    def opened(account):
        settings = f"AccountName={account};AccountKey=a2V5;BlobEndpoint={server.url}/{account}"
        monkeypatch.setenv("AZURE_STORAGE_CONNECTION_STRING", settings)
        with buckets._opened(address, Path("copies")) as found:
            return found

    with serving(lambda _: Reply(status=404)) as server:
        bucket, key = opened("bank")
        assert (bucket.storage.account_name, key) == ("bank", "risk/2026/t.csv")
        assert bucket.local(key) == Path("copies", address.partition("://")[2])
        with pytest.raises(InputError, match='settings lead to "other"'):
            opened("other")
