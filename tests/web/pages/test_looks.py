import pytest
from axe_playwright_python.sync_playwright import Axe

SCREENS = {
    "light": {"color_scheme": "light", "viewport": {"width": 1280, "height": 800}},
    "dark phone": {"color_scheme": "dark", "viewport": {"width": 360, "height": 740}, "has_touch": True},
}


@pytest.mark.parametrize("screen", SCREENS)
def test_every_page_is_accessible_and_fits_the_window(open_page, system, shop, screen):
    page, axe = open_page(system.url, **SCREENS[screen]), Axe()

    def faults(path):
        page.goto(path)
        page.evaluate("document.querySelector('details')?.setAttribute('open', '')")
        violations = axe.run(page).response["violations"]
        serious = [each for each in violations if each["impact"] in ("serious", "critical")]
        found = [(path, each["id"], each["nodes"][0]["html"]) for each in serious]
        if page.evaluate("document.documentElement.scrollWidth > innerWidth"):
            found.append((path, "scrolls sideways"))
        return found

    found = faults("/")
    shop.index(system, id_column="sku")
    failing = system.crawl([shop.url("missing"), shop.url("mirror")])
    system.sql("INSERT INTO jobs (kind, subject, stage, state, total) VALUES ('rekey', 9, 'x', 'paused', 9)")
    dots, mirror = shop.ids["dots-0"], shop.ids["mirror"]
    for path in [
        "/?collection=shop",
        f"/search?id={dots}",
        f"/compare?a={dots}&b={mirror}",
        f"/images/{dots}",
        "/explore",
        f"/explore?of={dots}",
        "/add",
        "/crawls",
        f"/crawls/{failing['id']}",
        "/collections",
        "/workers",
        "/docs",
        "/nothing",
    ]:
        found += faults(path)
    assert found == []
