"""PostgreSQL and S3, against real servers."""

import datetime
import os
import pickle
import traceback
from decimal import Decimal

import fsspec
import numpy as np
import pandas as pd
import pytest
import sqlalchemy
from deltalake import DeltaTable, write_deltalake
from pandas.testing import assert_frame_equal
from sklearn.linear_model import LogisticRegression

from support import data_servers
from support.data_servers import PASSWORD
from support.project import finding, loans
from support.tables import load, read
from woe_lib.data.read.buckets import fetch
from woe_lib.data.read.sources import fingerprint, source_label
from woe_lib.errors import InputError
from woe_lib.spec.data import Database
from woe_lib.spec.file import read_spec

pytestmark = pytest.mark.slow
LOANS = loans()


@pytest.fixture(scope="module")
def postgresql():
    with data_servers.postgresql() as url, pytest.MonkeyPatch.context() as patch:
        patch.setenv("LOANS_DB", url)
        engine = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool)
        LOANS.sample(frac=1, random_state=0).to_sql("loans", engine, index=False)
        yield engine


@pytest.fixture(scope="module")
def bucket(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("AWS_", "FSSPEC_"))]:
            patch.delenv(name)
        with data_servers.s3(tmp_path_factory.mktemp("moto")) as variables:
            for name, value in variables.items():
                patch.setenv(name, value)
            storage = fsspec.filesystem("s3", skip_instance_cache=True)
            storage.mkdir("risk")
            storage.pipe("risk/loans.parquet", LOANS.to_parquet())
            yield storage


def on(query):
    return Database(database_env="LOANS_DB", query=query)


def test_a_database_and_a_bucket_give_the_audit_of_the_file(postgresql, bucket, project):
    LOANS.to_parquet(project.folder / "loans.parquet")
    expected = project.audit(data={"training": "loans.parquet"})
    ids, values = project.values(expected)
    for source in (on("select * from loans").model_dump(), "s3://risk/loans.parquet"):
        project.store = project.store.with_name(f"{project.store.name}-again")
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("WOE_STORE", str(project.store))
            got = project.audit(data={"training": source})
        assert project.values(got)[0] == ids
        np.testing.assert_array_equal(project.values(got)[1], values)
    files = [path for path in project.folder.rglob("*") if path.is_file()]
    assert not [path for path in files if PASSWORD.encode() in path.read_bytes()]


def test_types_are_kept_exactly(postgresql, tmp_path):
    query = """
        select 10000000000000000001::numeric(30) + n as id, (0.1 * n)::real as single,
            (0.1::float8 + 0.2) * n as double, 9007199254740993 + n as big, n::smallint as small,
            (0.25 * n)::numeric(6, 4) as score, 0.1 * n as amount, nullif(n, 2) as gappy,
            n = 1 as flag, '00' || n as code, date '2024-01-30' + n as day,
            timestamptz '2024-01-31 12:00+02' as at, md5(n::text)::uuid as key, '5%' as rate
        from generate_series(2, 1, -1) n;"""
    expected = pd.DataFrame(
        {
            "id": [Decimal(10**19 + 2), Decimal(10**19 + 3)],
            "single": np.float32([0.1, 0.2]),
            "double": [0.1 + 0.2, (0.1 + 0.2) * 2],
            "big": [2**53 + 2, 2**53 + 3],
            "small": np.int16([1, 2]),
            "score": [Decimal("0.2500"), Decimal("0.5000")],
            "amount": [0.1, 0.2],
            "gappy": [1, None],
            "flag": [True, False],
            "code": ["001", "002"],
            "day": [datetime.date(2024, 1, 31), datetime.date(2024, 2, 1)],
            "at": pd.Timestamp("2024-01-31 10:00Z").as_unit("us"),
            "key": ["c4ca4238-a0b9-2382-0dcc-509a6f75849b", "c81e728d-9d4c-2f63-6f06-7f89cc14862c"],
            "rate": "5%",
        }
    )
    expected.to_parquet(tmp_path / "t.parquet")
    got, file = (load(tmp_path, s, id="id", score="score") for s in (on(query), "t.parquet"))
    assert_frame_equal(got.carried, file.carried, check_exact=True)
    assert got.row_ids == ["10000000000000000002", "10000000000000000003"]
    assert got.scores.tolist() == ["0.2500", "0.5000"]


@pytest.mark.parametrize(
    "query",
    ["delete from loans returning *", "select 1; commit; delete from loans", "select wipe()"],
)
def test_a_query_cannot_write(postgresql, tmp_path, query):
    with postgresql.begin() as connection:
        connection.exec_driver_sql(
            "create or replace function wipe() returns int language sql "
            "as 'delete from loans; select 1'"
        )
    with pytest.raises(
        InputError, match="read-only" if "wipe" in query else "LOANS_DB was not sent"
    ):
        read(tmp_path, on(query))
    assert len(pd.read_sql("select * from loans", postgresql)) == len(LOANS)


def test_a_wrong_password_is_not_shown(postgresql, tmp_path, monkeypatch):
    monkeypatch.setenv("LOANS_DB", os.environ["LOANS_DB"].replace(PASSWORD, f"{PASSWORD}2"))
    with pytest.raises(InputError, match="authentication failed") as refusal:
        read(tmp_path, on("select 1"))
    assert PASSWORD not in "".join(traceback.format_exception(refusal.value))


def test_folders_and_globs_in_a_bucket(bucket, tmp_path):
    data = LOANS[["income", "age"]]
    bucket.pipe("risk/set/year=2023/a.parquet", data[:100].to_parquet(index=False))
    bucket.pipe("risk/set/year=2024/b.csv", data[100:].to_csv(index=False).encode())
    bucket.pipe("risk/set/_SUCCESS", b"")
    bucket.call_s3("put_object", Bucket="risk", Key="set/")
    years = [2023] * 100 + [2024] * 200
    assert_frame_equal(read(tmp_path, "s3://risk/set/"), data.assign(year=years))
    assert_frame_equal(read(tmp_path, "s3://risk/set/*/*.parquet"), data[:100])

    before = fingerprint("s3://risk/set", tmp_path, tmp_path)
    bucket.pipe("risk/set/year=2024/c.csv", b"income,age\n1,2\n3,old\n")
    assert fingerprint("s3://risk/set", tmp_path, tmp_path) == before
    assert fingerprint("s3://risk/set", tmp_path) != before
    with pytest.raises(InputError, match=r"^s3://risk/set/year=2024/c\.csv: line 3"):
        read(tmp_path, "s3://risk/set")


def test_a_delta_table_in_a_bucket_is_read_at_its_current_version(bucket, tmp_path):
    data, local = LOANS[["income", "age", "region"]], tmp_path / "table"
    write_deltalake(local, data.assign(income=0.0), partition_by=["region"])
    removed = {path.name for path in local.rglob("*.parquet")}
    write_deltalake(local, data[:100], mode="overwrite", partition_by=["region"])
    DeltaTable(local).create_checkpoint()
    write_deltalake(local, data[100:], mode="append", partition_by=["region"])
    bucket.put(str(local), "risk/lake/loans", recursive=True)
    (copies := tmp_path / "copies").mkdir()
    address = "s3a://risk/lake/loans"
    assert fingerprint(address, tmp_path, copies) == fingerprint("table", tmp_path)
    assert source_label(address, tmp_path, copies) == f"{address} (Delta version 2)"
    assert not removed & {path.name for path in copies.rglob("*")}
    got = read(tmp_path, address)
    assert_frame_equal(got, read(tmp_path, "table"))
    assert sorted(got.itertuples(index=False)) == sorted(data.itertuples(index=False))
    for inside in ("", "/loans/region=north", "/loans/*/*.parquet"):
        with pytest.raises(InputError, match='files of the Delta table "loans"'):
            read(tmp_path, f"s3://risk/lake{inside}")


def test_a_bucket_s_parts_are_told_as_a_folder_s_are(bucket, tmp_path):
    data = LOANS[["income", "age"]]
    for key in ("ctas/0_a1", "ctas/_temporary/0/0_a1", "ice/data/a.parquet"):
        bucket.pipe(f"risk/{key}", data.to_parquet(index=False))
    bucket.pipe("risk/ice/metadata/v1.metadata.json", b"{}")
    for address in ("s3://risk/ctas", "s3://risk/ctas/**"):
        assert_frame_equal(read(tmp_path, address), data)
    with pytest.raises(InputError, match="Iceberg"):
        read(tmp_path, "s3://risk/ice/data")


def test_a_model_file_or_folder_is_fetched_whole(bucket, tmp_path):
    bucket.pipe({"risk/model/MLmodel": b"a", "risk/model/code/__init__.py": b"b"})
    assert fetch("s3://risk/model/MLmodel", tmp_path / "1").read_bytes() == b"a"
    assert (fetch("s3://risk/model", tmp_path / "2") / "code/__init__.py").read_bytes() == b"b"


@pytest.mark.parametrize("address", ["s3://risk/loan.csv", "s3://risk/*.tsv", "s3://none/a.csv"])
def test_what_a_bucket_lacks_is_named(bucket, tmp_path, address):
    with pytest.raises(InputError, match=r"^s3://\S+ does not exist"):
        read(tmp_path, address)


def test_init_takes_data_and_a_model_in_a_bucket(bucket, project):
    model = LogisticRegression().fit(LOANS[["income", "debt"]], LOANS["repaid"])
    bucket.pipe("risk/m.pkl", pickle.dumps(model))
    ran = project.woe("init", "s3://risk/loans.parquet", "--model", "s3://risk/m.pkl")
    assert ran.code == 0, ran.err
    spec = read_spec(project.folder / "audit.yaml").spec
    assert (spec.data.training, spec.model.path) == ("s3://risk/loans.parquet", "s3://risk/m.pkl")


def test_the_declined_are_audited_against_the_approved(postgresql, bucket, project):
    features = LOANS[["income", "debt"]]
    model = LogisticRegression().fit(features, LOANS["repaid"])
    scores = model.predict_proba(features)[:, 0]
    bucket.pipe("risk/declines.pkl", pickle.dumps(model))
    LOANS.assign(logged=scores.round(4)).to_sql("scored", postgresql, index=False)
    shap = {"method": "kernel_shap", "background": 300, "background_where": "prediction <= 0.35"}
    audit = project.audit(
        data={
            "training": "s3://risk/loans.parquet",
            "audit": on("select * from scored order by debt").model_dump(),
            "where": "prediction > 0.35",
            "score": "logged",
        },
        model={"path": "s3://risk/declines.pkl"},
        output="No",
        explainers={"shap": shap},
        hypotheses={"stability": {"top_k": 1}},
    )
    assert finding(audit, "production_score")["status"] == "pass"
    ids, values = project.values(audit, "shap")
    declined = scores[[int(row_id) for row_id in ids]]
    assert (declined > 0.35).all()
    assert values[:, 0].sum(axis=1) == pytest.approx(declined - scores[scores <= 0.35].mean())
