import re
import threading

from playwright.sync_api import expect
from tests.support.hosts import jpeg
from tests.support.syncs import sync

CRAWL_MILLISECONDS = 60_000


def paste(page, text):
    page.goto("/add")
    page.get_by_role("textbox", name="Image URLs").fill(text)


def start(page):
    page.get_by_role("button", name="Start indexing").click()


def expect_state(page, state):
    expect(page.locator("#heading .badge")).to_have_text(state, timeout=CRAWL_MILLISECONDS)


def test_the_empty_index_offers_the_sample(page):
    page.goto("/")
    page.get_by_role("button", name="Try the sample").click()
    expect_state(page, "Done")
    page.get_by_role("link", name="Browse them all").click()
    expect(page.locator(".tile").nth(20)).to_be_visible()


def test_the_empty_index_fills_by_itself(page, system, host):
    held = threading.Event()
    host.routes["/held.jpg"] = lambda handler: held.wait(30) and handler.answer(200, jpeg(1))
    system.api.post("/crawls", {"urls": [f"{host.url}/held.jpg"]})
    page.goto("/")
    expect(page.locator("main")).to_contain_text("A crawl is running")
    held.set()
    expect(page.locator(".tile")).to_have_count(1, timeout=CRAWL_MILLISECONDS)


def test_problems_are_explained_and_failures_retried(page, host):
    paste(page, f"{host.url}/1.jpg\n{host.url}/late.jpg\nftp://127.0.0.1/a.jpg\n{host.url}/late.jpg")
    start(page)
    expect_state(page, "Done")
    expect(page.get_by_role("row", name="Failed")).to_contain_text(
        re.compile(rf"2\s+1 URL.*404.*Lines 2, 4.*{host.name}", re.S)
    )
    expect(page.get_by_role("row", name="Unusable")).to_contain_text("Line 3")
    with page.expect_download() as download:
        page.get_by_role("link", name="Outcomes as CSV").click()
    assert "late.jpg,failed" in download.value.path().read_text()

    host.routes["/late.jpg"] = jpeg(2)
    page.get_by_role("button", name="Retry the failures").click()
    expect(page.locator(".tile")).to_have_count(2, timeout=CRAWL_MILLISECONDS)


def test_a_crawl_is_paused_resumed_cancelled_and_deleted(page, start_host):
    paste(page, "\n".join(start_host(delay=1).urls(range(500))))
    start(page)
    page.get_by_role("button", name="Pause").click()
    expect_state(page, "Paused")
    page.get_by_role("button", name="Resume").click()
    expect_state(page, "Running")
    page.get_by_role("button", name="Cancel", exact=True).click()
    page.get_by_role("button", name="Cancel the crawl").click()
    expect_state(page, "Cancelled")
    expect(page.get_by_role("row", name="Skipped")).to_contain_text("The crawl was cancelled")
    page.get_by_role("button", name="Delete").click()
    expect(page.get_by_role("dialog")).to_contain_text("500 URLs")
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(page.get_by_role("heading", name="No crawls yet")).to_be_visible()


def test_columns_are_chosen_in_a_preview_for_each_list_anew(page, system, host):
    def choose_list(name, heading):
        rows = [f"s{at},{host.url}/{name}{at}.jpg,{host.url}/{name}{at + 10}.jpg" for at in range(2)]
        content = "\n".join([heading, *rows]).encode()
        page.locator("[name=file]").set_input_files(
            {"name": "a.csv", "mimeType": "text/csv", "buffer": content}
        )
        expect(page.locator("#preview tbody tr").first).to_contain_text(f"{name}0.jpg")

    page.goto("/add")
    page.get_by_role("radio", name="List file").check()
    choose_list("1", "sku,Front image,Back image")
    page.get_by_label("Front image").uncheck()
    page.get_by_label("Items are named by").select_option("sku")
    choose_list("2", 'sku,Front image,"Image, back"')
    expect(page.get_by_label("Items are named by")).to_have_value("")
    page.get_by_label("Items are named by").select_option("sku")
    start(page)
    expect_state(page, "Done")
    assert sorted(host.paths) == ["/20.jpg", "/21.jpg", "/210.jpg", "/211.jpg"]
    assert len(system.api.get("/items/s0")["images"]) == 2

    host.routes["/list.csv"] = f"front,back\n{host.url}/5.jpg,{host.url}/6.jpg".encode()
    page.goto("/add")
    page.get_by_label("List URL").check()
    page.get_by_label("Address of the list").fill(f"{host.url}/list.csv")
    start(page)
    page.get_by_label("front").uncheck()
    start(page)
    expect_state(page, "Done")
    assert {"/5.jpg", "/6.jpg"} & set(host.paths) == {"/6.jpg"}


def test_an_upload_survives_a_dropped_request_and_says_when_it_was_left(page, system, page_problems):
    fates, warnings = iter(["continue_", "abort", "continue_"]), []
    page.route("**/files", lambda route: getattr(route, fate)() if (fate := next(fates, None)) else None)
    page.on("dialog", lambda dialog: warnings.append(dialog.type) or dialog.accept())
    page.goto("/add")
    page.get_by_role("radio", name="Images").check()
    files = [{"name": f"{seed}.jpg", "mimeType": "image/jpeg", "buffer": jpeg(seed)} for seed in range(4)]
    page.locator("[name=images]").set_input_files(files)
    start(page)
    expect(page.locator("#sending")).to_contain_text("25%", timeout=CRAWL_MILLISECONDS)
    page_problems.clear()  # The console reports the dropped request.

    page.get_by_role("link", name="Crawls").click()
    expect(page.locator("tbody .badge")).to_have_text(["Broken off"], timeout=CRAWL_MILLISECONDS)
    assert warnings == ["beforeunload"]
    page.get_by_role("link", name="Uploaded images").click()
    expect(page.locator("#notices")).to_contain_text("Only 2 of the 4 files were sent")


def test_a_paused_crawl_counts_on_and_its_row_keeps_the_focus(page, system, host):
    asked, held = threading.Event(), threading.Event()
    host.routes["/held.jpg"] = lambda handler: asked.set() or (held.wait(30) and handler.answer(200, jpeg(1)))
    crawl = system.api.post("/crawls", {"urls": [f"{host.url}/held.jpg"], "name": "slow"})
    assert asked.wait(30)
    system.api.post(f"/crawls/{crawl['id']}/pause")
    own = page.context.new_page()
    own.goto(f"/crawls/{crawl['id']}")
    page.goto("/crawls")
    link = page.get_by_role("link", name="slow")
    link.hover()
    page.mouse.down()

    held.set()
    expect(page.locator("tbody .badge")).to_have_text("Done", timeout=CRAWL_MILLISECONDS)
    expect_state(own, "Done")
    expect(link).to_be_focused()
    page.mouse.up()
    page.wait_for_url(own.url)


def test_a_refused_list_stays_in_the_form(page):
    paste(page, "   ")
    start(page)
    expect(page.get_by_role("alert")).to_contain_text(re.compile("no rows|empty"))
    expect(page.get_by_role("textbox", name="Image URLs")).to_have_value("   ")


def test_a_mass_removal_waits_for_confirmation(page, system, host):
    system.crawl(host.urls(range(30)))
    paste(page, host.urls([0])[0])
    page.get_by_text("More options").click()
    page.get_by_label("Make the collection match").check()
    start(page)
    expect(page.get_by_role("dialog")).to_contain_text("29")
    page.get_by_role("button", name="Go back").click()
    assert system.api.get("/status")["images"] == 30

    start(page)
    page.get_by_role("button", name="Sync and remove").click()
    expect(page.locator("#notices")).to_contain_text("removed 29 URLs", timeout=CRAWL_MILLISECONDS)


def test_a_sync_that_needs_confirmation_is_answered_on_its_page(page, system, host):
    system.crawl(host.urls(range(4)), collection="shop")
    listed = [*host.urls(range(3)), f"{host.url}/moved"]

    page.goto(f"/crawls/{sync(system, listed)['id']}")
    expect_state(page, "Needs confirmation")
    page.get_by_role("button", name="Keep them").click()
    expect(page.locator("#notices")).to_contain_text("declined")

    page.goto(f"/crawls/{sync(system, listed)['id']}")
    page.get_by_role("button", name="Remove 1 URL").click()
    page.get_by_role("dialog").get_by_role("button", name="Remove").click()
    expect(page.locator("#notices")).to_contain_text("removed 1 URL", timeout=CRAWL_MILLISECONDS)


def test_an_encoding_can_be_named(page, system, host):
    content = f"name,url\nCafé,{host.urls([0])[0]}\n".encode("mac-roman")
    page.goto("/add")
    page.locator("[name=file]").evaluate("input => input.closest('fieldset').disabled = false")
    page.locator("[name=file]").set_input_files({"name": "a.csv", "mimeType": "text/csv", "buffer": content})
    page.get_by_text("More options").click()
    page.get_by_label("Encoding").fill("mac-roman")
    start(page)
    expect(page.locator("#lists")).to_contain_text("a.csv was read as mac-roman")
    assert system.sql("SELECT metadata FROM list_rows") == [({"name": "Café"},)]


def test_dropped_images_are_indexed_and_one_of_the_same_name_replaces_none(page, system):
    drop = """(contents) => {
      const dataTransfer = new DataTransfer();
      for (const bytes of contents) {
        dataTransfer.items.add(new File([new Uint8Array(bytes)], "é #1.jpg", { type: "image/jpeg" }));
      }
      document.body.dispatchEvent(new DragEvent("drop", { bubbles: true, dataTransfer }));
    }"""
    for contents in ([jpeg(1), jpeg(2), b"no image"], [jpeg(3)]):
        page.goto("/add?collection=holiday")
        page.evaluate(drop, [list(content) for content in contents])
        start(page)
        expect_state(page, "Done")
        expect(page.get_by_role("button", name="Retry the failures")).to_have_count(0)
    images = system.api.get("/images", {"collection": "holiday"})["images"]
    assert [image["metadata"] for image in images] == [{"name": "é #1.jpg"}] * 3
    assert [crawl["failed"] for crawl in system.api.get("/crawls")["crawls"]] == [0, 1]
