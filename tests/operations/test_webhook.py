"""Delivery to webhooks that refuse, throttle and redirect, all on loopback."""

import html
import logging
import time
from email.utils import formatdate

import pytest

from support.http import Reply, serving
from support.logged import FAILING, Logged
from woe_lib.flows.serving.alerts import notify_crash
from woe_lib.flows.serving.webhook import MOST_CHARACTERS, deliver
from woe_lib.report.first_screen import first_screen
from woe_lib.report.results import load_results
from woe_lib.spec.audit import Spec
from woe_lib.spec.notify import Notify
from woe_lib.store.layout import Store

SLACK, TEAMS = (Notify(webhook_env="HOOK", format=name) for name in ("slack", "teams"))
SECRET = "T000-s3cret"


@pytest.fixture
def hook(monkeypatch, caplog):
    """Gives the replies in `script`, and then 200."""
    caplog.set_level(logging.DEBUG)
    script = []
    with serving(lambda _: script.pop(0) if script else Reply()) as server:
        server.script = script
        monkeypatch.setenv("HOOK", f"{server.url}/{SECRET}")
        yield server
    assert SECRET not in "".join(record.getMessage() for record in caplog.get_records("call"))


def test_an_alert_that_is_refused_for_good_does_not_hold_up_the_next(hook, tmp_path):
    keys = {"data": {"training": "a.csv"}, "model": {"path": "m.pkl"}, "notify": SLACK}
    spec, store, said = Spec(name="loans", **keys), Store.open(tmp_path), []
    hook.script += [Reply(status=500), Reply(status=400)]
    for reason in ("first", "second", "third"):
        notify_crash(spec, store, reason, said.append)
    sent = [request.json["text"].split("\n")[1] for request in hook.requests]
    assert sent == ["first", "first", "second", "third"]
    assert "status 400, so it is dropped" in said[1]
    assert SECRET not in "".join(said)


@pytest.mark.usefixtures("blank_reports", "in_process")
@pytest.mark.parametrize("format", ["slack", "teams"])
def test_an_alert_opens_with_the_first_screen(hook, project, format):
    notify = {"webhook_env": "HOOK", "format": format}
    audit_id = Logged(project.folder).audit(hypotheses=FAILING, notify=notify)["audit_id"]
    (sent,) = (request.json for request in hook.requests)
    if format == "teams":
        body = sent["attachments"][0]["content"]["body"]
        lines = [block["inlines"][0]["text"] for block in body]
    else:
        lines = html.unescape(sent["text"]).split("\n")
    screen = [*first_screen(load_results(Store(project.store), audit_id)).as_lines()]
    assert lines[0].startswith("FAIL: the audit loans ")
    assert lines[1 : 1 + len(screen)] == screen


@pytest.mark.parametrize(
    ("reply", "waits"),
    [
        (Reply({"error": {"code": "WorkflowTriggerIsNotEnabled", "message": SECRET}}, 400), True),
        (Reply(b"Failed with error: Microsoft Teams endpoint returned HTTP error 429 with"), True),
        (Reply(b"Failed with error: Microsoft Teams endpoint returned HTTP error 413 with"), False),
        (Reply({"error": {"code": "TriggerInputSchemaMismatch"}}, 400), False),
    ],
)
def test_an_alert_waits_for_teams_unless_it_is_itself_refused(hook, tmp_path, reply, waits):
    keys = {"data": {"training": "a.csv"}, "model": {"path": "m.pkl"}, "notify": TEAMS}
    spec, store, said = Spec(name="loans", **keys), Store.open(tmp_path), []
    hook.script.append(reply)
    for _ in range(3):
        notify_crash(spec, store, "the same", said.append)
    assert len(hook.requests) == 1 + waits
    (warning,) = said
    assert ("tries again" if waits else "dropped") in warning
    assert SECRET not in warning


@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_is_waited_for(hook, as_date):
    asked = formatdate(time.time() + 2, usegmt=True) if as_date else "1"
    hook.script.append(Reply(status=429, headers={"Retry-After": asked}))
    assert deliver("FAIL", SLACK, pytest.fail)
    first, second = hook.requests
    assert second.at - first.at >= 0.5


def test_a_long_retry_after_is_left_to_the_next_audit(hook):
    hook.script.append(Reply(status=429, headers={"Retry-After": "3600"}))
    assert not deliver("FAIL", SLACK, print)
    assert len(hook.requests) == 1


def test_a_307_is_followed_with_the_message_but_not_for_ever(hook):
    moved = Reply(status=307, headers={"Location": f"/moved/{SECRET}"})
    hook.script.append(moved)
    assert deliver("FAIL", SLACK, pytest.fail)
    assert (hook.requests[1].path, hook.requests[1].json["text"]) == (f"/moved/{SECRET}", "FAIL")
    hook.script += [moved] * 50
    assert not deliver("FAIL", SLACK, print)
    assert hook.script


def test_a_long_text_keeps_its_title_its_end_and_whole_escapes(hook):
    deliver("\n".join(["FAIL: loans", *["<&" * 500] * 5, "Audit 7."]), SLACK, pytest.fail)
    text = hook.requests[0].json["text"]
    assert MOST_CHARACTERS - 10 < len(text) <= MOST_CHARACTERS
    assert text.startswith("FAIL: loans\n&lt;")
    assert text.endswith("\nAudit 7.")
    assert html.escape(html.unescape(text)) == text


def test_teams_gets_a_card_of_plain_text(hook):
    lines = ["FAIL: <loans>", "[a](b) & c"]
    deliver("\n".join(lines), TEAMS, pytest.fail)
    (attachment,) = hook.requests[0].json["attachments"]
    assert attachment["contentType"] == "application/vnd.microsoft.card.adaptive"
    runs = [block["inlines"][0] for block in attachment["content"]["body"]]
    assert [(run["type"], run["text"]) for run in runs] == [("TextRun", line) for line in lines]
