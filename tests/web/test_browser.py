"""A validator's way through `woe ui`, in Chromium."""

import re
from contextlib import contextmanager

from playwright.sync_api import expect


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
