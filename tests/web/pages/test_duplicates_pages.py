import re
from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect
from tests.support.duplicates import finished, mirrored, original, serve, smaller, table

SLOW = 60_000


@pytest.fixture
def stocked(system, host):
    urls = serve(
        host, big=original(1), small=smaller(1), flipped=mirrored(1), twin=original(2), same=original(2)
    )
    system.crawl(urls, collection="shop")
    system.crawl(serve(host, theirs=smaller(2)), collection="train")
    return system


def agree(page, verb):
    page.get_by_role("dialog").get_by_role("button", name=verb).click()


def test_with_no_images_the_page_says_what_to_do(page):
    page.goto("/")
    page.get_by_role("link", name="Duplicates").click()
    expect(page.get_by_role("link", name="Add a list")).to_be_visible()


def test_finding_reviewing_and_deleting(page, stocked):
    page.goto("/duplicates")
    page.get_by_role("button", name="Find duplicates").click()
    group = page.locator(".group", has_text="big.jpg")
    expect(group.locator(".name")).to_have_text(["big.jpg", "flipped.jpg", "small.jpg"], timeout=SLOW)
    expect(page.locator(".group", has_text="twin.jpg")).to_contain_text("One file at 2 URLs")

    page.get_by_text("Download", exact=True).click()
    with page.expect_download() as download:
        page.get_by_role("link", name="The groups as CSV").click()
    assert len(table(Path(download.value.path()).read_text())) == 5

    page.get_by_role("button", name="Delete big.jpg").click()
    agree(page, "Delete")
    group = page.locator(".group", has_text="flipped.jpg")
    expect(group.locator(".fate")).to_have_text(["Stays", "Goes"], timeout=SLOW)
    group.get_by_role("button", name="Delete the copies").click(timeout=SLOW)
    expect(page.get_by_role("dialog")).to_contain_text('1 URL goes from the collection "shop"')
    agree(page, "Delete")
    expect(page.locator(".group")).to_have_count(1)

    page.get_by_role("button", name="Forget").click()
    agree(page, "Forget")
    expect(page.get_by_role("button", name="Find duplicates")).to_be_visible()
    assert stocked.api.get("/duplicates")["jobs"] == []


def test_reviewing_from_the_keyboard(page, system, host):
    makers = (original, smaller)
    urls = serve(host, **{f"{make.__name__}{seed}": make(seed) for seed in range(4) for make in makers})
    text = "sku,url\n" + "".join(f"A{number},{url}\n" for number, url in enumerate(urls))
    system.wait_for_crawl(system.api.post("/crawls", {"text": text, "id_column": "sku"})["id"])
    job = finished(system, system.api.post("/duplicates", {"level": "fast"}))
    page.goto(f"/duplicates/{job['id']}?limit=2")
    expect(page.locator(".version.goes").first).to_contain_text(
        re.compile(r"Goes · row \d.* item A\d\s+http")
    )

    # Accept one, keep the smaller of the next and accept that, split the third, and take back a fourth.
    page.keyboard.type("jabanau")
    expect(page.locator(".group")).to_have_count(3, timeout=SLOW)
    decisions = f"/duplicates/{job['id']}/decisions"
    expect(page.locator(".group:last-child:focus-within")).to_be_visible()
    page.keyboard.type("d")
    agree(page, "Delete")
    expect(page.locator(".group")).to_have_count(2)
    kinds = [one["kind"] for one in system.api.get(decisions)["decisions"]]
    assert kinds == ["not_duplicate", "accept", "keep", "accept"]
    expect(page.locator(".version.best .name")).to_have_text([re.compile("original"), re.compile("smaller")])

    page.get_by_role("button", name="Delete the copies in accepted groups").click()
    agree(page, "Delete")
    expect(page.get_by_role("heading", name="No duplicates")).to_be_visible()
    expect(page.locator("#progress dd").first).to_have_text("0")
    assert len(system.sql("SELECT id FROM images")) == 5


def test_checking_one_collection_against_another(page, stocked):
    page.goto("/duplicates")
    page.get_by_label("Look for its copies in").select_option("train")
    page.get_by_role("radiogroup").get_by_text("Fast").click()
    page.get_by_role("button", name="Find duplicates").click()
    expect(page.locator(".group .badge")).to_have_text(["In train", "In shop"], timeout=SLOW)
    expect(page.get_by_text("Fast check")).to_be_visible()


def test_resuming_and_paging(page, stocked):
    job = finished(stocked, stocked.api.post("/duplicates", {"collection": "shop"}))
    stocked.sql("""INSERT INTO jobs (kind, subject, state, stage)
           SELECT 'duplicates', id, 'paused', 'listing' FROM duplicate_jobs""")
    page.goto(f"/duplicates/{job['id']}?limit=1")
    page.get_by_role("button", name="Resume").click()
    expect(page.get_by_text("New images", exact=True)).to_be_visible(timeout=SLOW)
    first = page.locator(".group").get_attribute("data-group")
    page.get_by_role("link", name="Next groups").click()
    expect(page.get_by_role("link", name="First groups")).to_be_visible()
    assert page.locator(".group").get_attribute("data-group") != first


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 360)])
def test_the_pages_are_accessible_and_fit_the_window(open_page, stocked, scheme, width):
    job = finished(stocked, stocked.api.post("/duplicates", {"collection": "shop"}))
    page = open_page(stocked.url, color_scheme=scheme, viewport={"width": width, "height": 800})
    for path in ("/duplicates", f"/duplicates/{job['id']}"):
        page.goto(path)
        violations = Axe().run(page).response["violations"]
        assert [each["id"] for each in violations if each["impact"] in ("serious", "critical")] == []
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_the_counts_of_a_watched_job_follow_new_images(page, indexed, system):
    job = system.api.post("/duplicates", {"collection": "shop", "level": "fast", "watch": True})
    page.goto(f"/duplicates/{job['id']}")
    counts = page.locator("#progress .stats")
    expect(counts).to_contain_text(re.compile(r"Groups\s*0"), timeout=60_000)
    indexed.host.routes["/again.jpg"] = indexed.host.routes["/blocks-0.jpg"] + b"\0"
    system.crawl([indexed.url("again")], collection="shop")
    expect(counts).to_contain_text(re.compile(r"Groups\s*1"), timeout=60_000)
