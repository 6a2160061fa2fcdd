"""Alerts, to a receiver on loopback."""

import logging
import socket
from datetime import UTC, datetime, timedelta
from functools import partial

import pytest

from operations.harness import SECRET, audit, logged_spec, receiving
from woe_lib import InputError
from woe_lib.flows.cli.launch import launch_audit
from woe_lib.flows.serving.alerts import notify_overdue
from woe_lib.spec.file import read_spec
from woe_lib.store import status
from woe_lib.store.layout import Store

pytestmark = pytest.mark.slow

NOTIFY = {"webhook_env": "HOOK"}
PASSING, FAILING = "<script>", "b"


@pytest.fixture
def webhook(monkeypatch):
    with receiving() as receiver:
        monkeypatch.setenv("HOOK", receiver.url)
        yield receiver


@pytest.fixture
def weekly(tmp_path):
    """Audits a week in which `top` comes first, or with None one whose file is missing."""

    def audit_week(top, **keys):
        spec = logged_spec(tmp_path, "weekly", top, notify=NOTIFY, **keys)
        if top is None:
            (tmp_path / "weekly.csv").unlink()
        return launch_audit(
            read_spec(tmp_path / spec), Store.open(tmp_path / "store"), 1, None, prefect=False
        )

    return audit_week


def kinds(webhook):
    return [text.partition(":")[0] for text in webhook.texts]


def test_the_same_failure_is_announced_once_with_prefect_or_without(server, webhook, tmp_path):
    spec = logged_spec(tmp_path, "alerting", FAILING, notify=NOTIFY)
    first = audit(tmp_path, spec, PREFECT_API_URL=server.api, PREFECT_LOGGING_LEVEL="DEBUG")
    audit(tmp_path, spec, "--no-prefect")
    (text,) = webhook.texts
    assert text.startswith("FAIL: the audit alerting has 1 failing finding.")
    assert first["audit_id"] in text
    assert "&lt;script&gt;" in text
    assert "<" not in text
    kept = [*tmp_path.rglob("*"), *server.folder.glob("woe-store/prefect/*")]
    assert not [path for path in kept if path.is_file() and SECRET.encode() in path.read_bytes()]


def test_each_change_is_announced(weekly, webhook):
    weekly(FAILING)
    weekly(FAILING, rows=3)
    assert kinds(webhook) == ["FAIL"]
    weekly(FAILING, hypotheses={"other": {"reference": ["c"], "top_k": 1}})
    assert kinds(webhook) == ["FAIL", "FAIL"]
    for _ in range(2):
        weekly(FAILING, hypotheses={"other": {"reference": ["b"], "top_k": 1}})
    assert kinds(webhook) == ["FAIL", "FAIL", "PASS"]


def test_a_crash_is_announced_once_until_an_audit_finishes(weekly, webhook):
    for crashes in (1, 2):
        weekly(PASSING)
        for _ in range(2):
            with pytest.raises(InputError):
                weekly(None)
        assert kinds(webhook) == ["CRASHED"] * crashes
    assert "weekly.csv" in webhook.texts[0]


@pytest.mark.parametrize("fault", ["refusing", "redirecting", "down", "malformed", "unset"])
def test_an_alert_waits_for_a_webhook_whose_url_is_never_shown(
    fault, weekly, webhook, monkeypatch, capsys, caplog
):
    caplog.set_level(logging.DEBUG)
    with socket.socket() as closed, monkeypatch.context() as broken:
        closed.bind(("127.0.0.1", 0))
        urls = {"down": f"http://127.0.0.1:{closed.getsockname()[1]}/{SECRET}"}
        urls |= {"malformed": f"http://127.0.0.1:{SECRET}", "unset": ""}
        broken.setenv("HOOK", urls.get(fault, webhook.url))
        webhook.status = 302 if fault == "redirecting" else 500
        failed = weekly(FAILING)
    assert failed.verdict == "fail"
    said = capsys.readouterr().err
    assert "notify: " in said
    assert "$HOOK" in said

    webhook.status = 200
    weekly(FAILING, hypotheses={"other": {"reference": ["b"], "top_k": 1}})
    assert kinds(webhook) == ["FAIL", "PASS"]
    assert failed.audit_id in webhook.texts[0]
    assert SECRET not in said + capsys.readouterr().err + caplog.text


def test_an_overdue_audit_is_announced_once(weekly, webhook, tmp_path, monkeypatch):
    weekly(PASSING, schedule="0 6 * * 1")
    spec, store = read_spec(tmp_path / "weekly.yaml").spec, Store.open(tmp_path / "store")
    notify_overdue([spec], store, print)
    assert kinds(webhook) == []
    later = datetime.now(UTC) + timedelta(days=30)
    monkeypatch.setattr(status, "overdue", partial(status.overdue, now=later))
    for _ in range(2):
        notify_overdue([spec], store, print)
    assert kinds(webhook) == ["OVERDUE"]
