import csv
import io
import re
import shutil
from pathlib import Path
from urllib.parse import unquote

import openpyxl
import pytest

from support.web import Client
from woe_lib.report.first_screen import opening
from woe_lib.report.results import load_results
from woe_lib.report.words import pieces
from woe_lib.store.attempts import attempting
from woe_lib.store.layout import Store


def read_csv(response):
    assert response.status_code == 200
    return list(csv.DictReader(io.StringIO(response.text, newline="")))


def listed_ids(page):
    own = (link for link in page.links if "/rows/" in link or "/row?" in link)
    own = (re.sub(r"[?&]explainer=.*", "", link) for link in own)
    return [unquote(link.replace("row?id=", "rows/").partition("/rows/")[2]) for link in own]


def test_an_empty_store_says_what_to_do_and_is_not_created(tmp_path):
    text = Client(tmp_path / "none").page("/").text
    assert f"woe demo --store {tmp_path / 'none'}" in text
    assert not (tmp_path / "none").exists()


def test_the_portfolio_shows_the_latest_audit_and_links_to_the_earlier(audited):
    page = audited.client.page("/")
    assert "1 of 1 model Need attention" in page.text
    assert f"{audited.name}<embed> ✕ FAIL" in page.text
    lead, detail, action = opening(load_results(Store.open(audited.project.store), audited.whole))
    assert f"{lead} {detail} Next: {action}" in page.text
    assert page.links.index(f"/audits/{audited.whole}") < page.links.index(
        f"/audits/{audited.sampled}"
    )


def test_users_text_stays_text_on_every_page(audited):
    audit = f"/audits/{audited.whole}"
    tabs = ("", "/rows", "/rows/a%2Fb", "/history", "/downloads", "/sign", '/rows?search="><embed>')
    compared = f"/compare/{audited.sampled}/{audited.whole}"
    for address in ("/", "/find?id=a/b", compared, *(audit + tab for tab in tabs)):
        page = audited.client.page(address)
        assert audited.name in page.text, address
        assert not page.tags & {"script", "iframe", "img", "embed", "video"}, address
        assert "onerror" not in page.attributes
        assert all(link[0] in "/#" and link[:2] != "//" for link in page.links), address
    assert "embed" not in audited.client.page("/audits/<embed>", 404).tags


def test_all_rows_are_listed_in_the_order_asked_for(audited):
    address = f"/audits/{audited.whole}/rows?result=0&sort=-score"
    pages = [audited.client.page(f"{address}&page={number}") for number in (1, 2)]
    table = audited.table
    scores = audited.model.predict_proba(table[audited.model.feature_names_in_])[:, 0]
    by_id = dict(zip(table.index, scores, strict=True))
    shown = [row_id for page in pages for row_id in listed_ids(page)]
    assert sorted(shown) == sorted(by_id)
    assert [by_id[row_id] for row_id in shown] == sorted(scores, reverse=True)


def test_rows_are_searched_by_id_and_segment_and_filtered_by_verdict(audited):
    def found(query):
        page = audited.client.page(f"/audits/{audited.whole}/rows?result=0&{query}")
        return set(listed_ids(page))

    table = audited.table
    assert found("search=%25") == {"50%", "%2F"}
    assert found("search=NORTH") == set(table.index[table["region"] == "north"])
    query = "select row_id from evidence where audit_id = ? and hypothesis = ? and verdict = ?"
    undecided = audited.project.sql(query, audited.whole, "stability", "undecided")
    assert found("verdict=undecided") == {row_id for (row_id,) in undecided} != set()


@pytest.mark.parametrize("query", ["sort=woe;drop", "result=9", "verdict=maybe"])
def test_an_unknown_choice_is_not_found(audited, query):
    assert "no such" in audited.client.page(f"/audits/{audited.whole}/rows?{query}", 404).text


def test_downloads_are_whole_and_start_no_formula(audited):
    audit = f"/audits/{audited.whole}"
    links = [link for link in audited.client.page(f"{audit}/downloads").links if ".csv" in link]
    files = {link: read_csv(audited.client.get(link)) for link in (*links, f"{audit}/rows.csv")}
    cells = {cell for lines in files.values() for line in lines for cell in line.values()}
    assert {"'=1+1", "'=debt<iframe>", "two\nlines"} <= cells
    assert not [cell for cell in cells if cell.startswith(("=", "@"))]
    assert len(files[f"{audit}/rows.csv"]) == 60
    assert len(files[f"{audit}/downloads/row_values.csv"]) == 60 * 4
    audited.client.page(f"{audit}/downloads/audits.csv", 404)
    assert not [cell for cell in cells if cell.startswith(("[", '{"')) or "1e999" in cell]
    evidence = files[f"{audit}/downloads/evidence.csv"]
    query = "select row_id, hypothesis, mean_set, woe from evidence where audit_id = ?"
    stored = {line[:2]: line[2:] for line in audited.project.sql(query, audited.whole)}
    for line in (each for each in evidence if each["row_id"].isdecimal()):
        reasons, woe = stored[line["row_id"], line["hypothesis"]]
        assert line["mean_set"].lstrip("'").split("; ") == reasons
        assert float(line["woe"].replace("minus ", "-")) == woe
        assert line["prediction_scale"] == "probability"
    assert "minus infinity" in cells
    book = audited.client.get(f"{audit}/downloads/row_values.xlsx").content
    assert "00030" in {line[1] for line in openpyxl.load_workbook(io.BytesIO(book)).active.values}


def test_a_comparison_names_what_changed(audited):
    chosen = audited.client.get("/compare", params={"a": audited.whole, "b": audited.sampled})
    assert chosen.headers["location"] == f"/compare/{audited.sampled}/{audited.whole}"
    text = audited.client.page(chosen.headers["location"]).text
    assert "hypotheses.stability.toleranceB is easier to pass 0.1 0.25" in text
    assert "rows 6 all" in text
    assert "SameModel" in text
    assert "0 of 6" in text
    assert "SameSpec" in audited.client.page(f"/compare/{audited.whole}/{audited.whole}").text


def test_a_report_follows_its_history(audited, copied):
    client, earlier = Client(copied.store), f"/audits/{audited.sampled}"
    page = client.page(f"/audits/{audited.whole}")
    assert earlier in page.links
    assert "31 Jan 2025" in page.text
    assert copied.woe("forget", audited.sampled, "--yes").code == 0
    assert "31 Jan 2025" not in client.page(f"/audits/{audited.whole}").text
    assert "may have been forgotten" in client.page(earlier, 404).text


def test_running_stopped_and_damaged_audits_say_so(audited, copied):
    client, store = Client(copied.store), Store.open(copied.store)
    with pytest.raises(OSError, match="full"), attempting(store, name=audited.name) as attempt:
        address = f"/audits/{attempt.folder.audit_id}"
        assert "has been running since" in client.page(address).text
        raise OSError("The disk is full")
    for shown in (address, "/", f"/audits/{audited.whole}/history"):
        assert "The disk is full" in client.page(shown).text
    client.page(f"/audits/{audited.whole}")
    store.located(audited.whole).table("evidence").write_bytes(b"PAR1")
    for tab in ("", "/rows", "/rows/a%2Fb", "/downloads/findings.csv"):
        assert "evidence.parquet" in client.page(f"/audits/{audited.whole}{tab}", 409).text
    assert "DAMAGED" in client.page("/").text


def test_a_store_of_format_1_has_every_page(project):
    shutil.unpack_archive(Path(__file__).parents[1] / "store" / "format_1.zip", project.store)
    ((audit_id,),) = project.sql("select audit_id from latest_audits")
    client, audit = Client(project.store), f"/audits/{audit_id}"
    for address in ("/", audit, f"{audit}/history", f"{audit}/sign"):
        assert audit in client.page(address).links
    row_id = listed_ids(client.page(f"{audit}/rows"))[0]
    text = client.page(f"{audit}/rows/{row_id}").text
    query = """select avg(value) from attributions where audit_id = ? and row_id = ?
        and feature = 'income' and explainer = 'lime'"""
    assert f"{abs(project.sql(query, audit_id, row_id)[0][0]):.3g}" in text
    assert "Inputs income" in text


def test_the_filtered_rows_are_a_workbook_with_typed_cells(audited):
    def sheet(search):
        address = f"/audits/{audited.whole}/rows.xlsx?result=0&search={search}"
        names, *lines = openpyxl.load_workbook(
            io.BytesIO(audited.client.get(address).content)
        ).active
        return [{n.value: cell for n, cell in zip(names, line, strict=True)} for line in lines]

    assert {line["row_id"].value for line in sheet("")} == set(audited.table.index)
    ((formula,), (padded,)) = sheet("1%2B1"), sheet("00030")
    assert (formula["row_id"].data_type, padded["row_id"].value) == ("s", "00030")
    inputs = audited.table.loc[["00030"], audited.model.feature_names_in_]
    assert padded["prediction"].value == pytest.approx(audited.model.predict_proba(inputs)[0, 0])
    assert padded["prediction_scale"].value == "probability"
    assert padded["segments"].value == f"region: {audited.table.loc['00030', 'region']}"


def test_code_may_hold_a_quoted_name_and_a_quoted_name_holds_no_code():
    found = pieces('Of "a`b`", put `where: "age > 3"`.')
    assert [text for text, is_code in found if is_code] == ['where: "age > 3"']
