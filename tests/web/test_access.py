"""Every route is walked, so one added later is covered too."""

import re

import pytest
from flask import Response

from vitrail.settings import Settings
from vitrail_web.app import create_app
from vitrail_web.plumbing.caching import cacheable

OWNER, SEARCHER = "the-main-token-of-this-test", "the-search-token-of-this-test"
OPEN = {"/healthz", "/livez", "/login", "/static/1"}
CHANGE_NOTHING = {("POST", "/logout")} | {
    ("POST", f"/api/v1/{path}")
    for path in ("search", "queries", "analysis", "analysis/settings", "classes/scatter")
}
FOR_OWNERS = {"/add", "/classes/teach", "/datasets/new", "/datasets/1"}
FOR_OWNERS |= {"/api/v1/datasets/1/files/1", "/api/v1/datasets/1/zip"}
OPENAPI = "/api/v1/openapi.json"


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


@pytest.fixture
def app(database_url):
    """The views are replaced, so that only the guards answer."""
    app = create_app(Settings(database_url=database_url, token=OWNER, search_token=SEARCHER))
    app.add_url_rule("/api/v1/added-later", "added_later", methods=["PUT"])
    for endpoint in {rule.endpoint for rule in app.url_map.iter_rules()} - {"access.login"}:
        app.view_functions[endpoint] = lambda **_: cacheable(Response("through"), 60)
    yield app
    app.extensions["vitrail"].database.close()


def routes(app):
    for rule in app.url_map.iter_rules():
        path = re.sub("<[^>]+>", "1", rule.rule)
        if path not in OPEN:
            yield from ((method, path) for method in rule.methods - {"HEAD", "OPTIONS"})


def test_each_token_opens_just_its_routes(app):
    client, logged_in = app.test_client(), app.test_client()
    logged_in.post("/login", data={"token": SEARCHER})
    for method, path in routes(app):
        looks = (method == "GET" and path not in FOR_OWNERS) or (method, path) in CHANGE_NOTHING
        answers = [client.open(path, method=method, headers=bearer(token)) for token in ("", SEARCHER, OWNER)]
        answers.append(logged_in.open(path, method=method))
        searcher = 200 if looks else 403
        assert [answer.status_code for answer in answers] == [401, searcher, 200, searcher], (method, path)
        assert all(answer.cache_control.private and not answer.cache_control.public for answer in answers)


@pytest.mark.parametrize(
    "headers",
    [
        {"X-Forwarded-For": "192.0.2.1"},
        {"Forwarded": "for=192.0.2.1"},
        {"X-Real-IP": "192.0.2.1"},
        {"Via": "1.1 proxy"},
        {"Sec-Fetch-Site": "same-origin", "Referer": "https://pictures.test/"},
    ],
)
def test_a_proxied_request_needs_a_token_to_be_set(headers):
    client = create_app(Settings(database_url="postgresql://unused")).test_client()
    assert client.get(OPENAPI, headers=headers).json["error"]["code"] == "token_needed"


def test_a_link_from_another_site_is_no_proxy():
    client = create_app(Settings(database_url="postgresql://unused")).test_client()
    headers = {"Sec-Fetch-Site": "cross-site", "Referer": "https://wiki.test/"}
    assert client.get(OPENAPI, headers=headers).status_code == 200
