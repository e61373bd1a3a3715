"""A real browser on the pages of the shared stack."""

import shutil
from urllib.parse import urlsplit

import pytest

BROWSERS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
    # Even a page that tries cannot reach beyond this machine.
    "--host-resolver-rules=MAP pictures.test 127.0.0.1, "
    "MAP * ~NOTFOUND, EXCLUDE 127.0.0.*, EXCLUDE localhost",
]


# Not for the whole session: while Playwright runs, its event loop keeps other tests from starting theirs.
@pytest.fixture(scope="module")
def running_browser():
    """A function that returns the browser, and starts another if it has crashed."""
    from playwright.sync_api import sync_playwright

    # With none on PATH, Playwright uses the one that `make test` had it download.
    executable = next(filter(None, map(shutil.which, BROWSERS)), None)
    started = []

    def running():
        if not (started and started[-1].is_connected()):
            started.append(playwright.chromium.launch(executable_path=executable, args=FLAGS))
        return started[-1]

    with sync_playwright() as playwright:
        yield running
        for browser in started:
            browser.close()


@pytest.fixture
def browser(running_browser):
    return running_browser()


@pytest.fixture
def page_problems():
    """What went wrong in the browser. It fails the test, unless the test expected it and clears the list."""
    problems = []
    yield problems
    assert problems == []


@pytest.fixture
def open_page(browser, page_problems):
    """Call it with a server's URL, and any options of Playwright's `new_context`, to get a watched page."""
    contexts = []

    def on_console(message):
        # Refused requests are judged by `on_response`.
        if message.type == "error" and "the server responded with a status" not in message.text:
            page_problems.append(f"console: {message.text}")

    def on_response(response):
        # A page or an API call may rightly be refused; a script, a style or a picture may not.
        may_be_refused = response.request.resource_type in ("document", "fetch", "xhr")
        if response.status >= (500 if may_be_refused else 400):
            page_problems.append(f"{response.status}: {response.url}")

    def open_page(server, **options):
        def on_request(request):
            address = urlsplit(request.url)
            if address.scheme in ("http", "https") and address.netloc != urlsplit(server).netloc:
                page_problems.append(f"request to another host: {request.url}")

        context = browser.new_context(base_url=server, **options)
        contexts.append(context)
        context.on("console", on_console)
        context.on("weberror", lambda failure: page_problems.append(f"script: {failure.error}"))
        context.on("request", on_request)
        context.on("response", on_response)
        return context.new_page()

    yield open_page
    for context in contexts:
        context.close()


@pytest.fixture
def page(open_page, system):
    """A page on the emptied shared stack: `page.goto("/")`."""
    return open_page(system.url)
