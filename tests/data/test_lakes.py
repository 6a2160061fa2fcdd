"""What Spark, Hive and Athena leave in a folder. test_servers.py has the same in a bucket."""

import json
import sys

import numpy as np
import pandas as pd
import pytest
from deltalake import DeltaTable, write_deltalake
from pandas.testing import assert_frame_equal

from support.project import loans
from support.tables import customers, load, read
from woe_lib.data.read.sources import fingerprint, read_pieces, source_label
from woe_lib.data.read.table import Hints
from woe_lib.errors import InputError

CLEAN = customers(30).assign(id=range(30))


@pytest.fixture
def table(tmp_path):
    """A table that was overwritten, added to and deleted from."""
    path, parts = tmp_path / "loans", {"partition_by": ["home city"]}
    write_deltalake(path, CLEAN.assign(age=0), **parts)
    write_deltalake(path, CLEAN[:20], mode="overwrite", **parts)
    write_deltalake(path, CLEAN[20:], mode="append", **parts)
    DeltaTable(path).delete("id >= 25")
    return path


def test_a_delta_table_is_read_at_its_current_version_in_a_fixed_order(table, tmp_path):
    got = read(tmp_path, "loans")
    assert_frame_equal(got.sort_values("id", ignore_index=True), CLEAN[:25])
    pieces = list(read_pieces("loans", tmp_path, Hints(), None, 10))
    assert [each for piece in pieces for each in piece.frame["id"]] == got["id"].tolist()
    assert pieces[-1].place(len(pieces[-1].frame) - 1) == "loans (Delta version 3): row 25"
    before = fingerprint("loans", tmp_path)
    write_deltalake(table, CLEAN[25:], mode="append")
    assert fingerprint("loans", tmp_path) != before
    assert source_label("loans", tmp_path) == "loans (Delta version 4)"


def test_rows_that_a_deletion_vector_removes_are_left_out(tmp_path):
    write_deltalake(tmp_path / "t", CLEAN, configuration={"delta.enableDeletionVectors": "true"})
    log = tmp_path / "t/_delta_log"
    lines = map(json.loads, (log / f"{0:020}.json").read_text().splitlines())
    (added,) = [line["add"] for line in lines if "add" in line]
    # A portable Roaring bitmap of the rows 3 and 4, in Z85.
    raw = np.uint32([1681511377, 1, 0, 0, 12346, 1, 1 << 16, 16, 3 + (4 << 16)]).tobytes()
    z85 = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"
    words = np.frombuffer(raw, ">u4").tolist()
    text = "".join(z85[word // 85**k % 85] for word in words for k in (4, 3, 2, 1, 0))
    vector = {"storageType": "i", "pathOrInlineDv": text, "sizeInBytes": 36, "cardinality": 2}
    actions = [{"remove": {"path": added["path"], "dataChange": True}}]
    actions.append({"add": added | {"deletionVector": vector}})
    (log / f"{1:020}.json").write_text("\n".join(map(json.dumps, actions)))
    assert read(tmp_path, "t")["id"].tolist() == [0, 1, 2, *range(5, 30)]


def test_an_audit_records_the_version(project, in_process):
    write_deltalake(project.folder / "lake", loans(seed=1))
    write_deltalake(project.folder / "lake", loans(), mode="overwrite")
    project.audit(data={"training": "lake"}, runs=2)
    assert project.sql("select training_data from audits") == [("lake (Delta version 1)",)]


@pytest.mark.parametrize("source", [".", "loans/*/*.parquet", "loans/home city=NA", "**/*.parquet"])
def test_a_delta_table_is_not_read_file_by_file(table, tmp_path, source):
    with pytest.raises(InputError, match='files of the Delta table "loans"'):
        read(tmp_path, source)


def test_a_delta_table_that_cannot_be_read_is_named(table, tmp_path, monkeypatch):
    (table / f"_delta_log/{4:020}.json").write_text("{torn")
    with pytest.raises(InputError, match="loans cannot be read as a Delta table"):
        read(tmp_path, "loans")
    monkeypatch.setitem(sys.modules, "deltalake", None)
    with pytest.raises(InputError, match="`delta` extra"):
        read(tmp_path, "loans")


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("metadata/00001-ab.metadata.json", b"{}", "Iceberg table"),
        (".hoodie/hoodie.properties", b"", "Hudi table"),
        ("snapshot/LATEST", b"1", "Paimon table"),
        ("delta_0000001_0000001/bucket_00000", b"ORC\x11", "ORC format"),
        ("part-1.avro", b"Obj\x01", "Avro format"),
        ("000000_0", b"31\x01north\n", "000000_0 is not in a known format"),
    ],
)
def test_other_formats_are_refused_by_name(tmp_path, name, content, words):
    for folder in (tmp_path / "t/data", (tmp_path / "t" / name).parent):
        folder.mkdir(parents=True, exist_ok=True)
    CLEAN.to_parquet(tmp_path / "t/data/a.parquet")
    (tmp_path / "t" / name).write_bytes(content)
    with pytest.raises(InputError, match=words):
        read(tmp_path, "t")


@pytest.mark.parametrize("source", ["_out", "_out/**", "_o*/**/*"])
def test_parts_need_no_extension_and_failed_attempts_are_left_out(tmp_path, source):
    out = tmp_path / "_out"
    (out / "_temporary/0").mkdir(parents=True)
    CLEAN[:10].to_parquet(out / "20260301_020000_00042_abcde_0f1e", index=False)
    CLEAN[10:20].to_parquet(out / "part-00000.c000", index=False)
    CLEAN[20:].to_parquet(out / "part-00001.snappy.parquet", index=False)
    CLEAN[20:].to_parquet(out / "_temporary/0/part-00001.snappy.parquet", index=False)
    (out / "README").write_text("Loans.")
    (out / "2026_$folder$").touch()
    assert_frame_equal(read(tmp_path, source), CLEAN)


@pytest.mark.parametrize("cells", [None, 2])
def test_spark_s_far_dates_do_not_wrap(tmp_path, cells):
    days = np.array(["9999-12-31", "0001-01-01", "2025-06-30T01:02:03.000004"], "datetime64[us]")
    frame = pd.DataFrame({"x": [1.5, 2.5, 3.5], "closes": days})
    frame.to_parquet(tmp_path / "t.pq", use_deprecated_int96_timestamps=True, store_schema=False)
    pieces = read_pieces("t.pq", tmp_path, Hints(), None, cells)
    np.testing.assert_array_equal(np.concatenate([each.frame["closes"] for each in pieces]), days)
    kept = load(tmp_path, "t.pq", drop=["closes"], where="closes > '2026-01-01'")
    assert kept.rows["x"].tolist() == [1.5]
