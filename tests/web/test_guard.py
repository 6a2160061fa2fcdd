import socket

import pytest

from support.web import Client
from woe_lib.flows.web.serving import app_url, serving_app
from woe_lib.store.layout import Store

LINK = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}


@pytest.mark.parametrize(
    ("method", "headers", "status"),
    [
        ("GET", {"Host": "127.0.0.1:4201"}, 200),
        ("GET", {"Host": "[::1]:4201"}, 200),
        ("GET", {"Host": "other.test"}, 403),
        ("GET", {"Host": "localhost.other.test"}, 403),
        ("GET", {"Host": "["}, 403),
        ("GET", {"X-Forwarded-For": "192.0.2.1"}, 403),
        ("GET", LINK, 200),
        ("GET", LINK | {"Sec-Fetch-Dest": "iframe"}, 403),
        ("GET", {"Origin": "http://other.test"}, 403),
        ("POST", LINK, 403),
        ("POST", LINK | {"Sec-Fetch-Site": "same-site"}, 403),
        ("POST", {"Origin": "http://localhost:8000"}, 403),
        ("POST", {"Origin": "null"}, 403),
        ("POST", {"Origin": "http://localhost"}, 405),
    ],
)
def test_other_sites_and_host_names_are_refused(tmp_path, method, headers, status):
    response = Client(tmp_path).request(method, "/", headers=headers)
    assert response.status_code == status
    assert "frame-ancestors 'none'" in response.headers["content-security-policy"]


def test_a_password_is_asked_for_under_any_name(tmp_path):
    client, named = Client(tmp_path, "sé:same"), {"Host": "risk.test"}
    assert client.get("/", headers=named, auth=("anyone", "sé:same")).status_code == 200
    assert client.get("/", auth=("anyone", "sé")).status_code == 401
    assert client.get("/", headers={"Authorization": "Basic ="}).status_code == 401
    assert "Basic" in client.get("/").headers["www-authenticate"]


def test_another_host_needs_a_password(project, monkeypatch):
    monkeypatch.delenv("WOE_PASSWORD", raising=False)
    ran = project.woe("ui", "--host", "risk.test")
    assert ran.code == 2
    assert "$WOE_PASSWORD" in ran.err


def test_a_public_address_needs_a_login_and_is_the_forms_own_origin(project, monkeypatch):
    monkeypatch.delenv("WOE_PASSWORD", raising=False)
    for url, said in (("https://risk.test/woe/", "$WOE_PASSWORD"), ("/woe", "plain address")):
        monkeypatch.setenv("WOE_PUBLIC_URL", url)
        assert said in project.woe("ui").err
    monkeypatch.setenv("WOE_PUBLIC_URL", "http://risk.test/woe/")
    client = Client(project.store)
    for origin, status in (("http://risk.test", 405), ("http://other.test", 403)):
        assert client.request("POST", "/", headers={"Origin": origin}).status_code == status
    assert client.request("GET", "/woe/find/?q=1").headers["location"] == "/woe/find?q=1"


def test_a_port_in_use_is_refused(project):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        ran = project.woe("ui", "--port", taken.getsockname()[1])
    assert ran.code == 2
    assert "Give another --port" in ran.err


def test_only_a_running_app_is_found(tmp_path):
    store = Store.open(tmp_path).create()
    (tmp_path / "web").mkdir()
    (tmp_path / "web" / "killed.url").write_text("left behind")
    assert app_url(store) is None
    with serving_app(store, "127.0.0.1", 0) as (url, _):
        assert app_url(store) == url
    assert app_url(store) is None
