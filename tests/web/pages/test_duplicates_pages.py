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

    page.get_by_text("CSV", exact=True).click()
    with page.expect_download() as download:
        page.get_by_role("link", name="The groups").click()
    assert len(table(Path(download.value.path()).read_text())) == 5

    page.get_by_role("button", name="Delete big.jpg").click()
    agree(page, "Delete")
    expect(page.get_by_text("The best image of this group has gone")).to_be_visible()
    page.get_by_role("button", name="Check again").click()
    group = page.locator(".group", has_text="flipped.jpg")
    group.get_by_role("button", name="Delete the copies").click(timeout=SLOW)
    expect(page.get_by_role("dialog")).to_contain_text('1 URL goes from the collection "shop"')
    agree(page, "Delete")
    expect(page.locator(".group")).to_have_count(1)

    page.get_by_role("button", name="Forget").click()
    agree(page, "Forget")
    expect(page.get_by_role("button", name="Find duplicates")).to_be_visible()
    assert stocked.api.get("/duplicates")["jobs"] == []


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
    expect(page.get_by_text("Groups found")).to_be_visible(timeout=SLOW)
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
