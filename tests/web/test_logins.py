"""Two apps on one database stand for two web servers."""

from contextlib import ExitStack, closing

import pytest

from vitrail.settings import Settings
from vitrail_web import guesses
from vitrail_web.app import create_app

TOKEN, SEARCH_TOKEN = "the-main-token-of-this-test", "the-search-token-of-this-test"
COOKIE, COLLECTIONS = "vitrail_login", "/api/v1/collections"
BROWSER = {"Accept": "text/html,*/*;q=0.8"}


@pytest.fixture
def server(database_url):
    with ExitStack() as databases:

        def server(token=TOKEN, cookie=None, url=database_url):
            app = create_app(Settings(database_url=url, token=token, search_token=SEARCH_TOKEN))
            databases.enter_context(closing(app.extensions["vitrail"].database))
            client = app.test_client()
            if cookie:
                client.set_cookie(COOKIE, cookie)
            return client

        yield server


def logged_in(client):
    client.post("/login", data={"token": TOKEN})
    return client.get_cookie(COOKIE).value


def test_a_login_lasts_until_the_token_changes(server):
    client = server()
    login = client.get("/docs?a=b", headers=BROWSER).location
    assert client.post(login, data={"token": "wrong"}).status_code == 401
    assert client.post(login, data={"token": TOKEN}).location == "/docs?a=b"
    cookie = client.get_cookie(COOKIE)
    assert cookie.http_only
    assert client.get("/").cache_control.no_store
    assert server(cookie=cookie.value).get(COLLECTIONS).status_code == 200
    assert server("quite-another-token-now", cookie.value).get(COLLECTIONS).status_code == 401


def test_logging_out_ends_that_login_on_every_server_and_no_other(server):
    first, other = server(), server()
    second = server(cookie=logged_in(first))
    logged_in(other)
    assert second.post(COLLECTIONS, json={"name": "before"}).status_code == 201
    first.post("/logout")
    assert second.post(COLLECTIONS, json={"name": "after"}).status_code == 401
    assert other.get(COLLECTIONS).status_code == 200


def test_a_login_expires(server, database):
    logged_in(client := server())
    with database.transaction() as cursor:
        cursor.execute("UPDATE logins SET expires_at = now()")
    assert client.get(COLLECTIONS).status_code == 401


def test_a_cookie_tells_a_stranger_nothing_of_a_database_that_is_away(server, tmp_path):
    client = server(cookie="anything", url=f"postgresql:///vitrail?host={tmp_path}")
    for path in ("/", COLLECTIONS, "/healthz"):
        answer = client.get(path, headers=BROWSER)
        assert (answer.status_code, str(tmp_path) in answer.text) == (503, False)
    assert client.get("/livez").status_code == 200


def test_past_the_free_guesses_only_a_client_that_has_shown_the_token_gets_a_quick_verdict(
    server, monkeypatch
):
    client, waits = server(), []
    monkeypatch.setattr(guesses.time, "sleep", waits.append)
    monkeypatch.setattr(guesses, "FORGOTTEN_AFTER_SECONDS", 3600)

    def attempt(token, forwarded_for, address="127.0.0.1"):
        waits.clear()
        headers = {"Authorization": f"Bearer {token}", "X-Forwarded-For": forwarded_for}
        answer = client.get(COLLECTIONS, headers=headers, environ_base={"REMOTE_ADDR": address})
        return answer.status_code, bool(waits)

    assert attempt(SEARCH_TOKEN, "192.0.2.1") == (200, False)
    assert {attempt("wrong", f"198.51.100.{n}") for n in range(guesses.FREE_GUESSES)} == {(401, False)}
    assert attempt("wrong", "198.51.100.99") == (429, True)
    assert attempt("wrong", "", address="127.0.0.2") == (401, False)
    assert attempt(SEARCH_TOKEN, "192.0.2.1") == (200, False)
    assert [attempt(TOKEN, "192.0.2.1") for _ in range(2)] == [(200, True), (200, False)]
    assert "Many wrong tokens" in client.post("/login", data={"token": "wrong"}).text
