import re
from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta

import pytest

from support.web import Client, Page
from woe_lib.store.layout import Store
from woe_lib.store.log import read_log

FIELDS = {"by": "Validator <embed>", "note": "Known.\r\n=Fix due", "decision": "approve"}


def test_an_exception_is_logged_and_shown_on_every_page(audited, copied):
    client, audit = Client(copied.store), f"/audits/{audited.whole}"
    (finding,) = re.findall(r'<option value="(\d+)">Issued', client.get(f"{audit}/sign").text)
    assert "exception" not in client.page(audit).text.lower()
    until = date.today() + timedelta(30)
    fields = FIELDS | {"decision": "exception", "finding": finding, "until": str(until)}
    assert client.request("POST", f"{audit}/sign", data=fields).status_code == 303
    assert copied.sql(
        "select signed_by, note, code, explainer, hypothesis, until from signoffs"
    ) == [("Validator <embed>", "Known.\n=Fix due", "issued_reasons", "<video>", "issued", until)]
    tabs = ("", "/rows", "/history", "/downloads", "/sign")
    others = ("/", f"/audits/{audited.sampled}/rows", f"/compare/{audited.sampled}/{audited.whole}")
    for address in (*others, *(audit + tab for tab in tabs)):
        page = client.page(address)
        assert f"exception until {until.day} {until:%b %Y}" in page.text.replace("Exc", "exc"), (
            address
        )
        assert "FAIL" in page.text
        assert "embed" not in page.tags

    assert "Fix due" not in client.page(f"{audit}/rows/00030").text + copied.woe("row", "00030").out
    assert "Fix due" in client.get(audit).text.partition('class="report"')[2]

    log = copied.store / "signoffs" / "log.jsonl"
    log.write_text(log.read_text().replace("Validator", "Auditor"))
    text = client.page(f"{audit}/rows").text
    assert "log is damaged" in text
    assert "Exception until" not in text


def test_an_exception_is_ended_in_the_form(audited, copied):
    client, address = Client(copied.store), f"/audits/{audited.whole}/sign"
    granted = FIELDS | {"decision": "exception", "finding": "0", "until": "9999-12-31"}
    client.request("POST", address, data=granted)
    (receipt,) = re.findall(r'<option value="([0-9a-f]{32,})"', client.get(address).text)
    ending = FIELDS | {"decision": "end_exception", "exception": receipt}
    assert [client.request("POST", address, data=ending).status_code for _ in "ab"] == [303, 422]
    text = client.page(address).text
    assert "An exception ended" in text and "Exception until" not in text


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"by": " "}, "Say who decided"),
        ({"decision": "maybe"}, "Choose a decision"),
        ({"decision": "exception", "finding": "x"}, "Choose the finding"),
        ({"decision": "exception", "finding": "0", "until": "soon"}, "Give the last day"),
        ({"decision": "exception", "finding": "0", "until": "2020-01-01"}, "has passed"),
    ],
)
def test_a_refused_form_says_why_and_keeps_the_note(audited, changes, said):
    address = f"/audits/{audited.whole}/sign"
    response = audited.client.request("POST", address, data=FIELDS | changes)
    assert response.status_code == 422
    assert said in Page(response.text).text
    assert ">Known.\n=Fix due</textarea>" in response.text
    assert 'aria-invalid="true"' in response.text
    assert not (audited.project.store / "signoffs" / "log.jsonl").exists()


def test_a_form_sent_twice_is_one_line_with_a_receipt(audited, copied):
    client, address = Client(copied.store), f"/audits/{audited.whole}/sign"
    assert "hypotheses.stability.tolerance, from 0.1 to 0.25" in client.page(address).text

    def send_twice(**fields):
        (head,) = re.findall(r'name="head" value="(\w+)"', client.get(address).text)
        form = FIELDS | fields | {"head": head}
        with ThreadPoolExecutor(2) as threads:
            sent = threads.map(lambda _: client.request("POST", address, data=form), "ab")
        (location,) = {each.headers["location"] for each in sent}
        return location.partition("=")[2], location

    receipt, location = send_twice(decision="reject")
    assert f"--receipt {receipt}" in client.page(location).text
    granted, _ = send_twice(decision="exception", finding="0", until="9999-12-31")
    send_twice(decision="end_exception", exception=granted)
    log = read_log(Store.open(copied.store))
    assert [each.decision for each in log.entries] == ["reject", "exception", "end_exception"]
    assert log.last_decision(audited.whole).hash == receipt


def test_behind_a_proxy_the_name_comes_only_from_its_header(audited, copied, monkeypatch):
    monkeypatch.setenv("WOE_USER_HEADER", "X-User")
    client, address = Client(copied.store), f"/audits/{audited.whole}/sign"
    assert "sent no name in X-User" in client.request("POST", address, data=FIELDS).text
    client.request("POST", address, data=FIELDS, headers={b"X-User": "Zoë".encode()})
    assert copied.sql("select signed_by, name_from from signoffs") == [("Zoë", "X-User")]
