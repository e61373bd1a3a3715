"""Every menu and table, at the widths of phones and laptops, with names as long as people give them."""

LONG = "spring_and_summer_catalog_of_the_northern_warehouses_" * 3


def test_menus_and_figures_stay_on_the_screen(page, shop, system):
    shop.index(system, id_column="sku", collection=LONG)
    system.api.post("/collections", {"name": "second"})
    system.api.post("/classes/examples", {"collection": LONG, "name": LONG, "id": [shop.ids["dots-0"]]})
    image = shop.ids["dots-0"]
    paths = ["/", f"/search?id={image}", f"/images/{image}", "/collections", "/classes", "/crawls"]
    for path in [*paths, f"/overview?collection={LONG}", f"/datasets/new?collection={LONG}&q={LONG}"]:
        page.goto(path)
        for width in (390, 1024, 1366):
            page.set_viewport_size({"width": width, "height": 800})
            for menu in page.locator(".menu").all():
                menu.locator("summary").click()
                panel = menu.locator("> .card")
                box = panel.bounding_box()
                assert 0 <= box["x"] <= box["x"] + box["width"] <= width, (path, width)
                assert panel.evaluate("panel => panel.scrollWidth <= panel.clientWidth"), (path, width)
                page.keyboard.press("Escape")
            overflowing = "all => all.filter(each => each.scrollWidth > each.clientWidth).length"
            assert not page.locator("html, .scroller").evaluate_all(overflowing), (path, width)
