import io
import json
import re

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect
from tests.support.shelf import Shelf, collage, saved

import vitrail
from vitrail.vision.analysis.recipe import Recipe
from vitrail.vision.analysis.reports import draw_parts

CONTENT = saved(collage(3, (640, 480)))


@pytest.fixture
def explorer(page):
    page.goto("/explore")
    page.set_input_files("#explored-file", {"name": "a.jpg", "mimeType": "image/jpeg", "buffer": CONTENT})
    page.wait_for_selector("#explore[data-ready]")
    return page


def expect_result(page, parts):
    """The numbers, the table and the picture are all those of these parts."""
    expect(page.locator("#drawing figcaption")).to_contain_text(f"{len(parts):,} {parts.level[:-1]}")
    expect(page.locator(".stage")).not_to_have_attribute("aria-busy", "true")
    coefficients = parts.characteristics.tree.coefficients
    for name in ("MC", "C", "CR", "IA"):
        expect(page.locator(f"[data-coefficient={name}]")).to_have_text(f"{getattr(coefficients, name):,}")
    picture = draw_parts(parts)
    opacity = page.locator("#drawing canvas[data-png]").evaluate(
        """(canvas) => canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data
               .reduce((sum, value, at, all) => sum + (all[at | 3] === 255 ? value : 0), 0)"""
    )
    assert opacity == picture[picture[..., 3] == 255].sum(dtype=np.int64)


def download(page, name):
    with page.expect_download() as started:
        page.get_by_role("link", name=name).click()
    return started.value.path()


def test_controls_redraw_and_the_address_keeps_them(explorer):
    expect(explorer.get_by_text("stored thumbnail")).to_have_count(0)
    expect_result(explorer, vitrail.analyze(CONTENT).parts())
    explorer.get_by_label("Grid step, x").fill("2")
    explorer.get_by_label("White is 100%").check()
    explorer.get_by_label("Lowest brightness, %, slider").fill("30")
    explorer.get_by_role("radio", name="Regions").check()
    expected = vitrail.analyze(CONTENT, grid_step=(1, 2), brightness="white", sensitivity=(30, 100))
    expect_result(explorer, expected.parts("regions"))
    explorer.wait_for_url("**level=regions**")
    explorer.reload()
    explorer.wait_for_selector("#explore[data-ready]")
    expect_result(explorer, expected.parts("regions"))


def test_a_late_answer_never_wins_over_a_newer_setting(explorer):
    held = []
    explorer.route("**/explore?*", lambda route: held.append(route), times=1)
    for step in "234":
        explorer.get_by_label("Grid step, y").fill(step)
    expect(explorer.locator(".stage")).to_have_attribute("aria-busy", "true")
    expect(explorer.locator("[data-coefficient=MC]")).to_have_text(
        f"{vitrail.decompose(CONTENT).coefficients.MC:,}"
    )
    held[0].continue_()
    expect_result(explorer, vitrail.analyze(CONTENT, grid_step=(4, 1)).parts())


def test_a_wrong_setting_is_explained_and_the_last_result_stays(explorer):
    explorer.get_by_label("Grid step, y").fill("0")
    expect(explorer.locator("#toast")).to_contain_text("“Grid step, y” must be at least 1")
    expect_result(explorer, vitrail.analyze(CONTENT).parts())
    explorer.get_by_label("Grid step, y").fill("1")
    expect(explorer.locator("#toast")).to_be_hidden()


def test_clicks_split_an_area_down_to_its_clusters(explorer):
    analysis = vitrail.analyze(CONTENT)
    rows, columns = analysis.tree.areas.shape
    row, column = rows // 2, columns // 2
    area, region = analysis.tree.areas[row, column], analysis.tree.regions[row, column]
    for parts in (analysis.split(area), analysis.parts("clusters", region=region)):
        box = explorer.locator(".board").bounding_box()
        place = {"x": box["width"] * (column + 0.5) / columns, "y": box["height"] * (row + 0.5) / rows}
        explorer.locator(".board").click(position=place)
        expect_result(explorer, parts)
    explorer.get_by_role("link", name="All areas").click()
    expect_result(explorer, analysis.parts())
    largest = analysis.parts().sorted("pixels", descending=True).ids[0]
    explorer.get_by_label(f"Split area {largest}", exact=True).press("Enter")
    expect_result(explorer, analysis.split(largest))


def test_bounds_and_order_reach_the_table_and_the_files(explorer):
    parts = vitrail.analyze(CONTENT).parts().where(pixels=(300, None))
    explorer.get_by_label("From", exact=True).first.fill("300")
    expect_result(explorer, parts)
    explorer.get_by_role("link", name="fill", exact=True).click()
    fullest = str(parts.sorted("fill", descending=True).ids[0])
    expect(explorer.locator("[data-part]").first).to_have_attribute("data-part", fullest)
    with Image.open(download(explorer, "Transparent PNG")) as cutout:
        assert np.array_equal(cutout, parts.cutout())
    explorer.locator("#parts summary").click()
    lines = download(explorer, "Table as CSV").read_text(encoding="utf-8-sig").splitlines()
    assert (len(lines), lines[1].split(",")[0]) == (len(parts) + 1, fullest)


def test_a_crop_and_a_pixel_size_are_saved_and_loaded(explorer):
    explorer.get_by_text("Crop and scale").click()
    explorer.get_by_label("Bottom").fill("0.75")
    explorer.get_by_label("Pixel size").fill("0.5")
    expect(explorer.locator("#sizes")).to_contain_text("320 × 180 µm")
    explorer.get_by_label("From", exact=True).first.fill("300")
    expect(explorer.locator("#save-settings")).to_have_attribute("href", re.compile("300"))
    file = download(explorer, "Save settings")
    assert Recipe.load(file) == Recipe(crop=(0, 0, 1, 0.75), pixel_size=0.5, where={"pixels": (300, None)})

    explorer.get_by_role("link", name="Reset everything").click()
    explorer.wait_for_selector("#explore[data-ready]")
    wrong = {"name": "s.json", "mimeType": "application/json", "buffer": json.dumps({"grid": 1}).encode()}
    explorer.set_input_files("#settings-file", wrong)
    expect(explorer.locator("#toast")).to_contain_text("no setting 'grid'")
    with explorer.expect_navigation():
        explorer.set_input_files("#settings-file", file)
    explorer.wait_for_selector("#explore[data-ready]")
    expect_result(explorer, vitrail.analyze(CONTENT, file).parts())
    expect(explorer.get_by_label("From", exact=True).first).to_have_value("300")

    explorer.locator("#cropper").drag_to(
        explorer.locator("#cropper"), source_position={"x": 1, "y": 1}, target_position={"x": 100, "y": 90}
    )
    expect(explorer.locator("#sizes")).not_to_contain_text("320 ×")
    assert 0.2 < float(explorer.get_by_label("Right", exact=True).input_value()) < 0.6


def test_a_deep_stack_shows_its_pages_and_its_scale(page):
    first, second = (Image.fromarray(np.full((60, 80), value, np.uint16)) for value in (3000, 6000))
    content = saved(
        first, "TIFF", save_all=True, append_images=[second], resolution=20000, resolution_unit="cm"
    )
    page.goto("/explore")
    page.set_input_files("#explored-file", {"name": "a.tif", "mimeType": "image/tiff", "buffer": content})
    page.wait_for_selector("#explore[data-ready]")
    expect(page.locator("#sizes")).to_contain_text(re.compile(r"40 × 30 µm.*0 to 6300", re.DOTALL))
    page.get_by_label("Page, of 2").fill("2")
    expect(page.locator("[data-part]")).to_contain_text("6,000")
    page.get_by_label("White is the value").fill("12000")
    expect(page.locator("#sizes")).to_contain_text("0 to 12000")


def test_a_stored_image_says_that_it_is_a_thumbnail(page, system_database):
    page.goto(f"/images/{Shelf(system_database).add(CONTENT)}")
    page.get_by_role("main").get_by_role("link", name="Explore").click()
    expect(page.get_by_text("works from the stored thumbnail")).to_be_visible()


def test_an_image_too_large_for_full_resolution_opens_smaller(explorer):
    explorer.get_by_text("Crop and scale").click()
    explorer.get_by_label("Working size").fill("")
    explorer.wait_for_url(re.compile("working_pixels"))
    large = io.BytesIO()
    Image.new("L", (3000, 2100), 90).save(large, "PNG")
    with explorer.expect_navigation():
        explorer.set_input_files(
            "#explored-file", {"name": "a.png", "mimeType": "image/png", "buffer": large.getvalue()}
        )
    expect(explorer.locator("#too-large")).to_contain_text("at most 6 megapixels")
    expect(explorer.get_by_label("Working size")).to_have_value(str(Recipe().working_pixels))
