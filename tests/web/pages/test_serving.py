"""The pages under other settings than the shared stack's, served by this process."""

import threading
from contextlib import ExitStack, closing

import pytest
from playwright.sync_api import expect
from werkzeug.exceptions import NotFound
from werkzeug.middleware.dispatcher import DispatcherMiddleware
from werkzeug.serving import make_server

from vitrail.settings import Settings
from vitrail_web.app import create_app


@pytest.fixture
def serve():
    with ExitStack() as stack:

        def serve(database_url, broker_url, prefix="", **settings):
            app = create_app(Settings(database_url=database_url, broker_url=broker_url, **settings))
            stack.enter_context(closing(app.extensions["vitrail"].database))
            server = make_server(
                "127.0.0.1", 0, DispatcherMiddleware(NotFound(), {prefix: app}), threaded=True
            )
            threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
            stack.callback(server.shutdown)
            return f"http://127.0.0.1:{server.port}"

        yield serve


def test_login_and_search_under_a_path_prefix(serve, open_page, system, indexed):
    page = open_page(
        serve(system.database_url, system.broker_url, "/pictures", token="s3cret-and-long-enough")
    )
    page.goto("/pictures/collections")
    for token in ("wrong", "s3cret-and-long-enough"):
        page.get_by_label("Token").fill(token)
        page.get_by_role("button", name="Log in").click()
    page.get_by_role("link", name="shop", exact=True).click()
    page.wait_for_url("/pictures/?collection=shop")
    page.locator("#query-file").set_input_files(indexed.unlisted("dots"))
    page.wait_for_url("/pictures/search?query=*&collection=shop")
    page.get_by_role("link", name="Remove Collection").click()
    expect(page.locator(".tile")).to_have_count(len(indexed.names))

    page.goto("/pictures/collections")
    page.context.clear_cookies()
    page.get_by_label("Name of a new collection").fill("typed before")
    page.get_by_role("button", name="Create").click()
    for token, refusal in [("wrong", "not this server's token"), ("s3cret-and-long-enough", None)]:
        page.get_by_label("Token").fill(token)
        page.keyboard.press("Enter")
        if refusal:
            expect(page.get_by_role("dialog")).to_contain_text(refusal)
    expect(page.locator(".covers h2")).to_have_text(["shop", "typed before"])

    page.get_by_role("button", name="Log out").click()
    page.wait_for_url("/pictures/login")
    page.go_back()
    expect(page.get_by_label("Token")).to_be_visible()
    expect(page.locator(".tile")).to_have_count(0)
    page.goto("/pictures/")
    expect(page.get_by_label("Token")).to_be_visible()


def test_waiting_urls_without_a_worker_are_pointed_out(serve, open_page, database_url, broker_url, host):
    page = open_page(serve(database_url, broker_url))
    crawl = page.request.post("/api/v1/crawls", data={"urls": host.urls(range(10_000))}).json()
    page.goto(f"/crawls/{crawl['id']}")
    expect(page.locator("#notices")).to_contain_text("10,000 URLs are waiting, but no worker is running")
    expect(page.locator("#notices")).to_contain_text("MB of disk")
    assert page.request.get("/healthz").json()["error"]["code"] == "no_worker"
    assert "vitrail_pending_urls 10000.0" in page.request.get("/metrics").text()


def test_a_page_says_when_the_database_is_away(tmp_path):
    client = create_app(Settings(database_url=f"postgresql:///vitrail?host={tmp_path}")).test_client()
    answer = client.get("/")
    assert answer.status_code == 503
    assert "PostgreSQL is not answering" in answer.text
    assert "data-live" in answer.text
