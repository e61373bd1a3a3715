import re

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect


def test_the_table_sorts_splits_and_keeps_a_class_as_a_filter(page, indexed):
    page.goto("/")
    page.get_by_role("link", name="Classes").click()
    page.get_by_role("link", name="Rank by structure").click()
    expect(page.locator("#rows tr")).to_have_count(19)
    page.get_by_role("link", name="M", exact=True).click()
    expect(page.locator("[aria-sort=descending]")).to_have_text("M")
    sizes = [float(text.replace(",", "")) for text in page.locator("#rows td:nth-child(7)").all_inner_texts()]
    assert sizes == sorted(sizes, reverse=True)

    page.get_by_label("Number of classes").fill("1")
    page.keyboard.press("Enter")
    expect(page.locator("#groups li")).to_have_count(1)
    page.get_by_role("link", name="Class 1").click()
    page.get_by_role("link", name="Split by M and D").click()
    page.get_by_role("link", name="Class 1b").click()
    expect(page.get_by_role("heading", name="Class 1b")).to_be_visible()
    kept = page.locator("#rows tr").count()
    page.get_by_label("Name to keep it under").fill("<coarse>")
    page.get_by_role("button", name="Keep as a filter").click()
    page.get_by_role("heading", name="<coarse>").get_by_role("link").click()
    assert 0 < kept < 19
    expect(page.locator(".tile")).to_have_count(kept)


def test_a_rule_is_drawn_counted_saved_and_opened_again(page, indexed):
    page.goto("/classes/rules")
    expect(page.locator("#count")).to_have_text("19 of 19 images")
    page.get_by_label("Name of the class").fill("fine")
    page.get_by_role("button", name="Save").click()
    expect(page.locator("#toast")).to_contain_text("A rule needs ranges")
    plot = page.locator("[data-axes]").bounding_box()
    page.mouse.move(plot["x"] + plot["width"] / 2, plot["y"] + 2)
    page.mouse.down()
    page.mouse.move(plot["x"] - 20, plot["y"] + plot["height"] + 20)
    page.mouse.up()
    expect(page.locator("#count")).not_to_have_text("19 of 19 images")
    inside, limit = page.locator("#count").inner_text().split()[0], page.get_by_label("M to").input_value()

    page.get_by_role("button", name="Save").click()
    expect(page.locator("#classes")).to_contain_text(f"{inside} images")
    page.get_by_role("link", name="rule on").click()
    assert float(page.get_by_label("M to").input_value()) == float(limit)
    page.get_by_label("IA from").fill("100000")
    expect(page.locator("#count")).to_have_text("0 of 19 images")

    page.get_by_label("Name of the class").fill("Fine")
    for answer in ("Go back", "Replace"):
        page.get_by_role("button", name="Save").click()
        expect(page.get_by_role("dialog")).to_contain_text(f"“fine” exists, with {inside} images")
        page.get_by_role("button", name=answer).click()
    expect(page.locator("#classes li")).to_have_text([re.compile(r"fine\s+0 images")])


def test_clicked_examples_classify_the_rest_and_filter_a_search(page, indexed):
    page.goto("/classes/teach?collection=shop&limit=4")
    expect(page.locator(".tile")).to_have_count(19)
    page.locator(".tile input").first.press("ArrowRight")
    expect(page.locator(".tile input").nth(1)).to_be_focused()
    for family in ("stripes", "blocks", "dots"):
        for seed in (1, 2):
            page.locator(f"[data-id='{indexed.ids[f'{family}-{seed}']}'] input").click()
        page.get_by_label("Their class").fill(family)
        page.get_by_role("button", name="Teach", exact=True).click()
        expect(page.locator("#taught")).to_contain_text(family)
        expect(page.locator(".caption.example", has_text=family)).to_have_count(2)
    expect(page.locator("#accuracy")).to_have_text("100.0%")
    expect(page.locator(f"[data-id='{indexed.ids['mirror']}']")).to_contain_text("dots")

    page.locator(f"[data-id='{indexed.ids['dots-1']}'] input").click()
    page.get_by_role("button", name="Not examples").click()
    expect(page.locator(".caption.example")).to_have_count(5)

    page.goto(f"/search?id={indexed.ids['dots-0']}&in_class=stripes")
    expect(page.locator(".tile")).to_have_count(6)


def test_a_column_teaches_and_classes_are_renamed_chosen_and_deleted(page, indexed, system):
    system.api.post(
        "/classes/examples", {"collection": "shop", "name": "stripes", "id": [indexed.ids["dots-5"]]}
    )
    page.goto("/classes/teach")
    page.get_by_text("Examples from a column").click()
    page.get_by_role("combobox", name="Column").select_option("pattern")
    page.get_by_role("button", name="Teach from the column").click()
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text(
        re.compile("18 examples of 4 classes.*3 new classes.*1 example chosen by hand")
    )
    dialog.get_by_role("button", name="Teach").click()
    expect(page.locator(".caption.example")).to_have_count(19)
    page.goto(f"/images/{indexed.ids['dots-5']}")
    expect(page.locator("#classes a")).to_have_text("stripes in shop · example")
    page.go_back()

    page.get_by_role("link", name="All", exact=True).click()
    page.get_by_text("Rename").first.click()
    page.get_by_label("New name").first.fill("bricks")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="bricks")).to_be_visible()
    page.get_by_role("button", name="Delete mirror").click()
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(page.locator("#classes li")).to_have_count(3)

    page.goto("/?order=blurriest")
    page.get_by_text("Filters").click()
    page.get_by_role("combobox", name="Class").select_option("bricks")
    expect(page.locator(".tile")).to_have_count(6)


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 360)])
def test_the_pages_are_accessible_and_fit_the_window(open_page, system, indexed, scheme, width):
    system.api.post("/classes/examples/from-column", {"collection": "shop", "column": "pattern"})
    page = open_page(system.url, color_scheme=scheme, viewport={"width": width, "height": 800})
    for path in ["?", "/table?label=1&", "/rules?M_max=900&", "/teach?"]:
        page.goto(f"/classes{path}collection=shop")
        violations = Axe().run(page).response["violations"]
        assert [each["id"] for each in violations if each["impact"] in ("serious", "critical")] == []
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), path
