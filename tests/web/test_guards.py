"""Requests go to Flask's test client, so no name here is ever looked up."""

import pytest

from vitrail.settings import Settings
from vitrail_web.app import create_app

OPENAPI = "/api/v1/openapi.json"
TOKEN = "s3cret-and-long-enough"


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
    headers = {"Host": "site.test", "Authorization": f"Bearer {TOKEN}"}
    assert client_of(TOKEN).get(OPENAPI, headers=headers).status_code == 200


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
    client = client_of(TOKEN)
    for rule in client.application.url_map.iter_rules():
        if rule.endpoint not in ("health.healthz", "health.livez", "access.login", "static"):
            method = min(rule.methods - {"HEAD", "OPTIONS"})
            answer = client.open(rule.rule, method=method)
            assert (answer.status_code, answer.headers["WWW-Authenticate"]) == (401, "Bearer"), rule
    assert client.get(OPENAPI, headers={"Authorization": "Bearer wröng"}).status_code == 401


@pytest.mark.parametrize("target", ["//site.test", "/\\site.test", "/\t/site.test", "https://site.test"])
def test_a_login_never_leads_to_another_site(target):
    location = client_of().get("/login", query_string={"next": target}).location
    assert location in ("/site.test", "/https://site.test")
