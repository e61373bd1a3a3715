"""Requests go to Flask's test client, so no name here is ever looked up."""

import pytest

from vitrail.settings import Settings
from vitrail_web.app import create_app

OPENAPI = "/api/v1/openapi.json"
BROWSER = {"Accept": "text/html,*/*;q=0.8"}


def client_of(token=None):
    return create_app(Settings(database_url="postgresql://unused", token=token)).test_client()


@pytest.mark.parametrize("host", ["localhost", "LocalHost:8000", "127.0.0.1:8000", "[::1]", "[::1]:8000"])
def test_loopback_names_are_served(host):
    assert client_of().get(OPENAPI, headers={"Host": host}).status_code == 200


@pytest.mark.parametrize("host", ["site.test", "localhost.site.test", "127.0.0.1.site.test", "[::1"])
def test_other_names_are_refused(host):
    assert client_of().get(OPENAPI, headers={"Host": host}).json["error"]["code"] == "bad_host"
    assert client_of().get("/", headers={"Host": host}).status_code == 400


def test_a_token_opens_every_name():
    headers = {"Host": "site.test", "Authorization": "Bearer s3cret"}
    assert client_of("s3cret").get(OPENAPI, headers=headers).status_code == 200


@pytest.mark.parametrize(
    ("headers", "refused"),
    [
        ({}, False),
        ({"Sec-Fetch-Site": "same-origin"}, False),
        ({"Origin": "http://localhost"}, False),
        ({"Sec-Fetch-Site": "cross-site"}, True),
        ({"Sec-Fetch-Site": "same-site"}, True),
        ({"Origin": "http://localhost:3000"}, True),
        ({"Origin": "null"}, True),
    ],
)
def test_only_our_own_pages_may_write(headers, refused):
    assert client_of().post("/api/v1/crawls", headers=headers).status_code == (403 if refused else 400)


def test_every_answer_carries_the_content_policy():
    for path in ("/docs", "/nothing", OPENAPI):
        policy = client_of().get(path).headers["Content-Security-Policy"]
        assert "default-src 'none'" in policy
        assert "unsafe" not in policy


def test_with_a_token_every_route_but_health_and_login_needs_it():
    client = client_of("s3cret")
    for rule in client.application.url_map.iter_rules():
        if rule.endpoint not in ("health.healthz", "health.livez", "access.login", "static"):
            method = min(rule.methods - {"HEAD", "OPTIONS"})
            answer = client.open(rule.rule, method=method, headers={"Authorization": "Bearer wröng"})
            assert (answer.status_code, answer.headers["WWW-Authenticate"]) == (401, "Bearer"), rule


def test_a_login_lasts_until_the_token_changes():
    client = client_of("s3cret")
    login = client.get("/docs?a=b", headers=BROWSER).location
    assert client.post(login, data={"token": "wrong"}).status_code == 401
    assert client.post(login, data={"token": "s3cret"}).location == "/docs?a=b"
    assert client.get(OPENAPI).status_code == 200

    cookie = client.get_cookie("vitrail_login")
    assert cookie.http_only
    assert "s3cret" not in cookie.value
    changed = client_of("another")
    changed.set_cookie(cookie.key, cookie.value)
    assert changed.get(OPENAPI).status_code == 401


@pytest.mark.parametrize("target", ["//site.test", "/\\site.test", "/\t/site.test", "https://site.test"])
def test_a_login_never_leads_to_another_site(target):
    location = client_of().get("/login", query_string={"next": target}).location
    assert location in ("/site.test", "/https://site.test")
