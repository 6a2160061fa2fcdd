import csv
import gzip
import re
import unicodedata

import numpy as np
import openpyxl
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from support.tables import customers, read, read_csv_text
from woe_lib import limits
from woe_lib.errors import InputError

CLEAN = customers(40)
TEXT = CLEAN.to_csv(index=False, lineterminator="\n")

MESSY = {
    "clean": TEXT.encode(),
    "bom": TEXT.encode("utf-8-sig"),
    "utf-16": TEXT.encode("utf-16"),
    "cp1252": TEXT.encode("cp1252"),
    "decomposed accents": unicodedata.normalize("NFD", TEXT).encode(),
    "crlf": TEXT.replace("\n", "\r\n").encode(),
    "cr": TEXT.replace("\n", "\r").encode(),
    "blank rows": TEXT.replace("\n", "\n\n , ,,,\n  \n").encode(),
    "title": f"Customers, by region\nRows,40\n\n{TEXT}".encode(),
    "labels above": f",X1,X2,X3,Y\n{TEXT}".encode(),
    "padded": TEXT.replace(",", " , ").encode(),
    "trailing separator": TEXT.replace("\n", ",\n").encode(),
    "tabs": CLEAN.to_csv(index=False, sep="\t").encode(),
    "decimal commas": CLEAN.to_csv(index=False, sep=";", decimal=",").encode(),
    "quoted decimal commas": CLEAN.to_csv(index=False, decimal=",").encode(),
    "excel hint": b"sep=;\n" + CLEAN.to_csv(index=False, sep=";").encode(),
    "quoted": CLEAN.to_csv(index=False, quoting=csv.QUOTE_ALL).encode(),
    **{gap: CLEAN.to_csv(index=False, na_rep=gap).encode() for gap in ("NA", "n/a", "NaN", "null")},
}


@pytest.mark.parametrize("form", MESSY)
def test_a_messy_file_gives_the_clean_frame_to_the_last_bit(tmp_path, form):
    (tmp_path / "t.csv").write_bytes(MESSY[form])
    assert_frame_equal(read(tmp_path, "t.csv"), CLEAN, check_exact=True)


def test_other_formats_give_the_same_frame(tmp_path):
    clean = CLEAN.round(4)
    clean.to_parquet(tmp_path / "t.parquet")
    clean.to_excel(tmp_path / "t.XLSX", index=False, startrow=2, startcol=1, engine="openpyxl")
    clean.to_json(tmp_path / "t.jsonl", orient="records", lines=True, double_precision=4)
    clean.to_csv(tmp_path / "t.tsv.gz", index=False, sep="\t")
    for path in tmp_path.iterdir():
        assert_frame_equal(read(tmp_path, path.name), clean, check_exact=True)


def test_floats_of_any_size_are_exact(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=2000) * 10.0 ** rng.integers(-300, 300, 2000)})
    assert_frame_equal(read_csv_text(tmp_path, frame.to_csv(index=False)), frame, check_exact=True)


@pytest.mark.parametrize(
    "word",
    ["é", "yÉxÉz", "ÀÀ", "ÄÖÜß", "€ ½ § ±", "a·b¦c¤", "東京", "Ёж", "\x1b[1mÉ\x1b[0m", "°°°µ²³"],
)
def test_odd_text_in_utf8_is_not_taken_for_another_encoding(tmp_path, word):
    assert read_csv_text(tmp_path, f"a,b\n1,{word}\n2,{word}\n")["b"].tolist() == [word, word]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('a,b\n"1,234.5",1\n7,2\n', [1234.5, 7]),
        ("a;b\n1.234,5;1\n7;2\n", [1234.5, 7]),
        ("a;b\n1\xa0234,5;1\n-7;2\n", [1234.5, -7]),
        ("a;b\n1.234;0,5\n7;2\n", [1234, 7]),
        ("a;b\n1.234;0.5\n7;2\n", [1.234, 7]),
        ("a,b\n1.234,1\n7,2\n", [1.234, 7]),
        ("a,b\n+1,1\n1e3,2\n", [1, 1000]),
        ("a,b\nTRUE,1\nfalse,2\n", [True, False]),
        ("a,b\n0x1F,1\n0x20,2\n", ["0x1F", "0x20"]),
        ('a,b\n"x,\ny",1\nz,2\n', ["x,\ny", "z"]),
        ("a,2019,2020\nx,1,2\ny,3,4\n", ["x", "y"]),
    ],
)
def test_cells(tmp_path, text, expected):
    assert read_csv_text(tmp_path, text, names=["a"])["a"].tolist() == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "a,b\n1,2\n\n3\n4,5\n",
            'line 4 has 1 cell, but the header has 2. It ends before column "b"',
        ),
        ("a,b\n1,2\n3,4,5\n6,7\n", 'line 3 has 3 cells, but the header has 2. Column 3 ("5")'),
        ("a,b,c\n1,2,3\n4,5,6,\n7,8,9\n", "line 3 has 4 cells"),
        ("a,b\nr1,1,2\nr2,3,4\n", "line 2 has 3 cells"),
        ('a,b\n1,"x\ny"\nten,z\n3,z\n', 'line 4, column "a" has "ten", which is not a number'),
        ("a,b\n?,1\n?,2\n?,3\n4,4\n5,5\n", 'line 2, column "a" has "?"'),
        ("a,b\n$5,1\n$6,2\n", 'line 2, column "a" has "$5"'),
        ("a,b\n1,2\n-inf,3\n", 'line 3, column "a" has "-inf", which is infinite'),
        ('a,b\n7,1\n"1,234",2\n', 'line 3, column "a" has "1,234", in which the mark could'),
        ("a;b\n7;1\n1.234;2\n", 'line 3, column "a" has "1.234", in which the mark could'),
        ("a;b\n1.5;1\n2.5;1\n3,5;2\n", 'line 4, column "a" has "3,5"'),
        ('a,b\n1,"x\n2,y\n3,z\n', "line 2 cannot be split"),
        ("a,b\nx,1\ny,2\nTotal,3\n", "row of totals"),
        ("a,b\n" + "1,2.5\n" * 6 + "6,15\n", 'line 8, column "a" has the sum'),
        ("a;b;c\n" + "x;1;2,5\n" * 6 + "Totaal;6;15,0\n", "row of totals"),
        ("a,b\n" + "x,1.001\n" * 6 + ",6.01\n", 'line 8, column "b" has the sum'),
        ("a,a \n1,2\n", 'has several columns named "a"'),
        ("39,x,1\n50,y,0\n", "name its 3 columns in data.columns"),
        ("?,x,1\n50,y,0\n51,y,1\n", "seems to have no header"),
        ("x,u\ny,u\nx,v\n", "seems to have no header"),
        ("a,b\n", "has no data rows"),
        ("", "has no data rows"),
    ],
)
def test_refusals_name_the_place(tmp_path, text, message):
    with pytest.raises(InputError, match=f"^t.csv.*{re.escape(message)}"):
        read_csv_text(tmp_path, text)


@pytest.mark.parametrize("last", ["x,6,2", "x,6,0", "x,0,0"])
def test_a_last_row_that_only_resembles_totals_is_data(tmp_path, last):
    assert len(read_csv_text(tmp_path, "a,b,c\n" + "x,1,2\n" * 6 + last)) == 7


def test_columns_name_a_file_with_or_without_a_header(tmp_path):
    expected = pd.DataFrame({"age": [39.0, np.nan, 50], "job": [None, "Clerk", "Cook"]})
    body = "39, ?\n-999.0, Clerk\n50, Cook\n"
    for text in (body, f"age,job\n{body}"):
        got = read_csv_text(tmp_path, text, columns=["age", "job"], missing=["?", "-999"])
        assert_frame_equal(got, expected)
    with pytest.raises(InputError, match=r"has 2 cells, but data\.columns has 3"):
        read_csv_text(tmp_path, body, columns=["a", "b", "c"])


def test_the_header_that_pandas_gives_an_array_is_a_header(tmp_path):
    text = pd.DataFrame(np.eye(3) / 2).to_csv(index=False)
    assert read_csv_text(tmp_path, text).columns.tolist() == ["0", "1", "2"]


def test_a_workbook_is_read_from_the_sheet_with_the_expected_names(tmp_path):
    book = openpyxl.Workbook()
    for row in (["author", "x"], ["date", "y"]):
        book.active.append(row)
    sheet = book.create_sheet("rows")
    for row in (["a", "b"], [1, 2], [3, 4]):
        sheet.append(row)
    book.save(tmp_path / "t.xlsx")
    assert read(tmp_path, "t.xlsx", names=["b"]).to_numpy().tolist() == [[1, 2], [3, 4]]
    sheet["B3"] = "=A3+1"
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(InputError, match="cell B3 has a formula with no saved result"):
        read(tmp_path, "t.xlsx", names=["b"])


@pytest.mark.parametrize("name", ["t.parquet", "t.xlsx", "t.csv.gz", "t.jsonl", "t.sav"])
def test_a_damaged_or_unknown_file_is_refused(tmp_path, name):
    (tmp_path / name).write_bytes(gzip.compress(TEXT.encode())[:50])
    with pytest.raises(InputError, match=f"^{name}"):
        read(tmp_path, name)


def test_a_table_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "TABLE_CELLS", 100)
    CLEAN.to_csv(tmp_path / "t.csv")
    CLEAN.to_parquet(tmp_path / "t.parquet")
    for name in ("t.csv", "t.parquet"):
        with pytest.raises(InputError, match="more than 100 cells"):
            read(tmp_path, name)
