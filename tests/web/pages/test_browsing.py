import re

from playwright.sync_api import expect
from tests.support.hosts import jpeg


def confirm(page, words):
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text(words)
    dialog.get_by_role("button", name="Delete").click()


def test_the_grid_grows_on_scroll_and_follows_the_arrow_keys(page, system, host):
    system.crawl(host.urls(range(45)))
    page.goto("/?limit=20")
    for count in (40, 45):
        page.keyboard.press("End")
        expect(page.locator(".tile").nth(count - 1)).to_be_attached()
    ids = [int(id_) for id_ in page.locator(".tile").evaluate_all("all => all.map(tile => tile.dataset.id)")]
    assert ids == sorted(set(ids), reverse=True)

    links = page.locator(".tile > a")
    links.first.focus()
    for key in ("ArrowRight", "ArrowDown", "ArrowUp"):
        page.keyboard.press(key)
    expect(links.nth(1)).to_be_focused()


def test_back_keeps_the_place_and_the_ticks_but_no_deleted_image(page, system, host):
    system.crawl(host.urls(range(70)))
    page.set_viewport_size({"width": 390, "height": 400})
    page.goto("/?limit=10")
    tiles = page.locator(".tile")
    while tiles.count() < 70:
        page.keyboard.press("End")
    ticked, deleted, seen = (
        page.locator(f"[data-id='{tiles.nth(at).get_attribute('data-id')}']") for at in (55, 56, 57)
    )
    ticked.locator(".pick").check()
    deleted.locator(".pick").check()
    deleted.get_by_role("link").first.click()
    page.get_by_role("button", name="Delete", exact=True).click()
    confirm(page, "1 URL")
    page.wait_for_url("/")

    page.go_back()
    expect(seen).to_be_in_viewport()
    expect(deleted).to_have_count(0)
    expect(ticked.locator(".pick")).to_be_checked()
    expect(page.locator("#picked output")).to_have_text("1 selected")


def test_words_and_filters_narrow_the_index(page, indexed):
    page.goto("/")
    page.get_by_role("searchbox").fill("stripes")
    page.get_by_role("searchbox").press("Enter")
    expect(page.locator(".tile")).to_have_count(6)
    page.get_by_text("Filters").click()
    page.get_by_role("combobox", name="Shape").select_option("portrait")
    expect(page.get_by_role("heading", name="No image matches")).to_be_visible()
    page.keyboard.press("Escape")
    page.get_by_role("link", name="Remove Shape").click()
    expect(page.locator(".tile")).to_have_count(6)


def test_an_image_shows_what_is_known_and_is_deleted_only_when_confirmed(page, indexed):
    address = f"/images/{indexed.ids['dots-0']}"
    page.goto(address)
    expect(page.get_by_role("link", name=indexed.url("dots-0"))).to_be_visible()
    expect(page.locator("#sources")).to_contain_text(re.compile(r"pattern\s+dots"))
    expect(page.locator(".copy")).to_contain_text("mirror.jpg")
    expect(page.get_by_role("row", name="IA Areas")).to_contain_text(re.compile(r"\d"))

    page.get_by_role("button", name="Delete", exact=True).click()
    page.get_by_role("dialog").press("Escape")
    assert page.request.get(address).ok
    page.get_by_role("button", name="Delete", exact=True).click()
    confirm(page, "1 URL")
    expect(page.get_by_text(f"{len(indexed.names) - 1} images")).to_be_visible()
    assert page.request.get(address).status == 404


def test_a_url_an_item_and_a_host_are_deleted_from_an_image(page, shop, system):
    shop.index(system, id_column="sku")
    for name, choice, gone in [
        ("dots-0", "This URL", 1),
        ("dots-2", "This item", 2),
        ("dots-4", "this host", 16),
    ]:
        page.goto(f"/images/{shop.ids[name]}")
        page.get_by_text("Delete…").click()
        page.get_by_role("button", name=choice).click()
        confirm(page, f"{gone} image")
        page.wait_for_url("/")
    expect(page.get_by_role("heading", name="No images yet")).to_be_visible()


def test_a_source_is_deleted_from_its_own_collection_only(page, system, host):
    for collection in ("a", "b", "c"):
        system.crawl(host.urls([1]), collection=collection)
    (image,) = system.api.get("/images")["images"]
    page.goto(f"/images/{image['id']}")
    page.get_by_text("Delete…").first.click()
    page.get_by_role("button", name="This URL").click()
    confirm(page, "from “c”")
    page.wait_for_url("/")
    page.goto(f"/images/{image['id']}")
    page.get_by_role("button", name="Delete", exact=True).click()
    expect(page.get_by_role("dialog")).to_contain_text('2 collections: "a", "b"')


def test_collections_are_created_renamed_exported_and_deleted(page, indexed):
    page.goto("/collections")
    page.get_by_label("Name of a new collection").fill("/spring/../summer?")
    page.get_by_role("button", name="Create").click()
    new = page.get_by_role("listitem").filter(has_text="/spring/../summer?")
    new.get_by_text("Rename").click()
    new.get_by_label("New name").fill("shop")
    new.get_by_role("button", name="Save").click()
    expect(page.locator("#toast.bad")).to_contain_text("shop")
    new.get_by_label("New name").fill("  ")
    new.get_by_role("button", name="Save").click()
    expect(page.locator("#toast.bad")).to_have_text("“New name” must not be empty.")
    new.get_by_label("New name").fill("autumn")
    new.get_by_role("button", name="Save").click()
    expect(page.locator(".covers h2")).to_have_text(["autumn", "shop"])

    old = page.get_by_role("listitem").filter(has_text="shop")
    old.get_by_text("Export").click()
    with page.expect_download() as download:
        old.get_by_role("link", name="JSON Lines").click()
    assert len(download.value.path().read_text().splitlines()) == len(indexed.names)
    page.get_by_role("button", name="Delete shop").click()
    confirm(page, f"{len(indexed.names)} images")
    expect(page.locator(".covers h2")).to_have_text(["autumn"])


def test_what_users_wrote_stays_text(page, system, host):
    markup = "<b id=made>x</b>"
    host.routes["*"] = jpeg(1)
    rows = f"url,{markup},link\n{host.url}/{markup.replace(' ', '%20')}.jpg,{markup},javascript:void(0)"
    crawl = system.api.post("/crawls", {"text": rows, "column": "url", "collection": markup, "name": markup})
    system.wait_for_crawl(crawl["id"])
    (image,) = system.api.get("/images")["images"]
    for path in (
        f"/images/{image['id']}",
        f"/?q={markup}",
        "/collections",
        "/crawls",
        f"/crawls/{crawl['id']}",
    ):
        page.goto(path)
        expect(page.locator("main")).to_contain_text(markup)
        expect(page.locator("#made, [href^=javascript]")).to_have_count(0)
