"""A validator's way through `woe ui`, in Chromium."""

import re
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from support.data_servers import nginx
from support.endpoints import free_ports


@contextmanager
def running(project):
    process = project.start("ui", "--port", "0")
    try:
        yield re.search(r"http://\S+", process.stderr.readline())[0]
    finally:
        process.terminate()
        assert (process.communicate(timeout=60)[1], process.returncode) == ("", 0)


def test_from_the_report_to_a_row_to_a_signoff_that_outlasts_a_restart(audited, copied, browser):
    page, complaints = browser.new_page(viewport={"width": 390, "height": 800}), []
    page.set_default_timeout(120_000)
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda complaint: complaints.append(complaint))

    def follow(link):
        with page.expect_navigation():
            link.click()
        assert page.evaluate("document.documentElement.scrollWidth") == 390, page.url

    def tab(name):
        follow(page.get_by_label("Audit", exact=True).get_by_role("link", name=name))

    with running(copied) as url:
        page.goto(url)
        follow(page.get_by_role("link", name=audited.name))
        follow(page.locator('.report a[href*="/row"]').first)
        expect(page.get_by_role("heading", name="Reasons issued")).to_be_visible()
        assert len(re.findall(rb"/Type\s*/Page\b", page.pdf())) == 1
        for row_id in ("..", "../../sign"):
            tab("Rows")
            page.get_by_label("Search").fill("..")
            follow(page.get_by_role("button", name="Show"))
            follow(page.locator("tbody").get_by_text(row_id, exact=True))
            expect(page.locator("h1")).to_have_text(f"Row {row_id}")
        page.goto(url)
        page.get_by_label("Find an applicant").fill("A/B")
        follow(page.get_by_role("button", name="Find"))
        expect(page.locator("#decisions")).to_contain_text("31 Jan 2025")
        follow(page.locator("#decisions a").first)
        tab("Sign-off")
        page.get_by_label("Reject").check()
        page.get_by_label("Your name").fill("Validator")
        page.get_by_label("Note").fill("The letters name <age>.")
        follow(page.get_by_role("button", name="Record the decision"))
    with running(copied) as url:
        page.goto(url)
        follow(page.get_by_role("link", name="Rejected"))
        expect(page.locator("#log")).to_contain_text("The letters name <age>.")
    assert complaints == []
    page.close()


@pytest.mark.slow
def test_behind_nginx_under_a_prefix_one_of_two_exceptions_is_ended(
    audited, copied, browser, tmp_path_factory, monkeypatch
):
    (port,) = free_ports(1)
    proxy = f"http://127.0.0.1:{port}"
    monkeypatch.setenv("WOE_PUBLIC_URL", f"{proxy}/woe")
    monkeypatch.setenv("WOE_USER_HEADER", "X-User")
    page = browser.new_page()
    page.set_default_timeout(120_000)

    def decide(decision, note, **chosen):
        page.get_by_label(decision, exact=True).check()
        if "until" in chosen:
            page.get_by_label("Last day").fill(chosen.pop("until"))
        for name, index in chosen.items():
            page.locator(f"select[name={name}]").select_option(index=index)
        page.get_by_label("Note").fill(note)
        with page.expect_navigation():
            page.get_by_role("button", name="Record the decision").dblclick()

    with running(copied) as url:
        locations = (
            "location /woe/ "
            f"{{ proxy_pass {url.rstrip('/')}/; proxy_set_header X-User Validator; }}"
            f"location /open/ {{ proxy_pass {url.rstrip('/')}/; "
            "proxy_set_header X-Forwarded-For $remote_addr; }"
        )
        with nginx(tmp_path_factory.mktemp("nginx"), port, locations):
            assert page.goto(f"{proxy}/open/").status == 403
            audit = f"/audits/{audited.whole}"
            tabs = ("", "/history", "/rows", "/rows/00030", "/downloads", "/sign/")
            for path in ("/", "/find?id=00030", *(audit + tab for tab in tabs)):
                assert page.goto(f"{proxy}/woe{path}").ok
                links = page.evaluate("[...document.links].map(link => link.href)")
                links += page.evaluate("[...document.forms].map(form => form.action)")
                assert all(link.startswith(f"{proxy}/woe/") for link in [page.url, *links]), path

            decide("Exception", "Two\nlines", finding=0, until="2020-01-01")
            expect(page.get_by_role("alert")).to_contain_text("Nothing was recorded")
            expect(page.get_by_label("Note")).to_have_value("Two\nlines")
            decide("Exception", "First", finding=0, until="2999-01-01")
            decide("Exception", "Second", finding=1, until="2999-01-02")
            decide("End an exception", "Mended", exception=0)
            expect(page.locator("select[name=exception] option")).to_have_count(1)
    page.close()
    assert sorted(copied.sql("select note, signed_by from signoffs")) == [
        (note, "Validator") for note in ("First", "Mended", "Second")
    ]
