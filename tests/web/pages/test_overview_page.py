import json

from axe_playwright_python.sync_playwright import Axe
from PIL import Image, ImageDraw
from playwright.sync_api import expect
from tests.support.hosts import redirect
from tests.support.shelf import saved


def test_placeholders_are_told_of_and_the_overview_leads_to_its_images(open_page, system, shop):
    notice = Image.new("RGB", (400, 300), "#eee")
    ImageDraw.Draw(notice).text((200, 150), "Photo removed", "#444", anchor="mm", font_size=40)
    shop.host.routes["/removed.png"] = saved(notice, "PNG")
    shop.host.routes |= {f"/gone-{n}.jpg": redirect("/removed.png") for n in range(10)}
    shop.index(system)
    added = system.cli("add", *(shop.url(f"gone-{n}") for n in range(10)), "--collection=shop", "--wait")
    assert "10 URLs gave a placeholder" in added.stdout

    page = open_page(system.url, viewport={"width": 390, "height": 800})
    page.goto(f"/crawls/{shop.crawl + 1}")
    expect(page.get_by_text("10 URLs gave a placeholder")).to_be_visible()
    page.get_by_role("link", name="See the placeholders").click()
    expect(page.locator(".tile")).to_have_text(["Placeholder"])

    page.goto("/?collection=shop")
    page.get_by_role("link", name="See its overview").click()
    violations = Axe().run(page).response["violations"]
    assert [each["id"] for each in violations if each["impact"] in ("serious", "critical")] == []
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    audit = json.loads(system.cli("audit", "--collection=shop", "--json").stdout)
    for name, images in [("Placeholder 1", 1), ("dots 6", 6), ("Group 1", audit["groups"][0]["images"])]:
        page.get_by_role("link", name=name).click()
        expect(page.locator(".tile")).to_have_count(images)
        page.go_back()
    assert '"shop" has 20 images, 1 of them flagged.' in system.cli("audit", "--collection=shop").stdout
