import csv
import io
import json
import re
from urllib.parse import parse_qs, urlsplit

import pytest
from bench.edits import saved
from bench.pairs import written
from PIL import Image
from playwright.sync_api import expect

SEND_FILE = """([type, bytes]) => {
  const transfer = new DataTransfer();
  transfer.items.add(new File([new Uint8Array(bytes)], "query.jpg", { type: "image/jpeg" }));
  const Kind = type === "drop" ? DragEvent : ClipboardEvent;
  const event = new Kind(type, { bubbles: true, dataTransfer: transfer, clipboardData: transfer });
  document.body.dispatchEvent(event);
}"""


def expect_first(page, family, count=4):
    for place in range(count):
        expect(page.locator(".tile img").nth(place)).to_have_attribute("alt", re.compile(f"^{family}"))


def test_a_list_is_submitted_indexed_whole_and_searched(page, shop):
    page.goto("/")
    page.get_by_role("link", name="Add a list").click()
    page.get_by_label("List URL").check()
    page.get_by_label("Address of the list").fill(f"{shop.host.url}/list.csv")
    page.get_by_role("button", name="Start indexing").click()
    expect(page.locator("#heading")).to_contain_text("Done", timeout=60_000)
    expect(page.locator("#progress dd").first).to_have_text(str(len(shop.names)))
    expect(page.locator("#lists")).to_contain_text("image_url")

    for family in ("stripes", "blocks", "dots"):
        with page.expect_navigation(), page.expect_file_chooser() as chooser:
            page.get_by_role("button", name="By image").click()
            chooser.value.set_files(shop.unlisted(family))
        expect_first(page, f"({family}|mirror)" if family == "dots" else family)


def test_a_query_may_be_dropped_pasted_or_named_by_url(page, indexed, system):
    for event, family in [("drop", "stripes"), ("paste", "blocks")]:
        page.goto("/crawls")
        page.evaluate(SEND_FILE, [event, list(indexed.unlisted(family)["buffer"])])
        expect_first(page, family)

    page.wait_for_load_state()  # The results show before the script that listens for keys has run.
    page.keyboard.press("/")
    page.keyboard.insert_text(indexed.url("dots-0"))
    page.keyboard.press("Enter")
    expect(page.locator(".copy")).to_have_count(2)
    expect(page.locator(".copy", has_text="mirror.jpg")).to_contain_text("Mirrored")
    expect(page.locator(".tile", has=page.get_by_alt_text("mirror.jpg"))).to_have_count(0)
    assert system.api.get("/status")["images"] == len(indexed.names)


def test_what_is_no_image_gets_a_reason(page):
    page.goto("/")
    page.locator("#query-file").set_input_files(
        {"name": "a.jpg", "mimeType": "image/jpeg", "buffer": b"<html>"}
    )
    expect(page.locator("#toast.bad")).to_contain_text(re.compile("web page|HTML"))
    page.goto("/search?query=long-gone")
    expect(page.get_by_role("button", name="Search with another image")).to_be_visible()


def test_steering_changes_the_address_and_back_undoes_it(page, indexed):
    page.goto(f"/search?id={indexed.ids['stripes-0']}")
    everything = len(indexed.names) - 1
    expect(page.locator(".tile")).to_have_count(everything)

    page.get_by_label("Color").fill("0")
    expect(page).to_have_url(re.compile(r"\?id=\d+&color=0$"))
    page.get_by_text("Filters").click()
    page.get_by_label("Field").select_option("pattern")
    page.get_by_label("Value", exact=True).fill("blocks")
    page.get_by_role("button", name="Done").click()
    expect(page.locator(".tile")).to_have_count(6)
    page.reload()
    expect_first(page, "blocks", 6)
    expect(page.get_by_label("Color")).to_have_value("0")

    page.go_back()
    expect(page.locator(".tile")).to_have_count(everything)
    expect(page.locator("[name=where]")).to_have_value("")
    page.wait_for_load_state()  # Back loads the page anew, and its tiles are there before its scripts.
    page.get_by_label("Lowest score").fill("1")
    page.get_by_role("link", name="Allow any score").click()
    page.get_by_label("Copies", exact=True).check()
    expect(page.get_by_role("heading", name="No copy was confirmed")).to_be_visible()


def test_a_part_is_chosen_by_drag_click_or_keys(page, indexed):
    page.goto(f"/search?id={indexed.ids['blocks-0']}")
    picker, box = page.locator("[data-part-picker][data-ready]"), page.locator("[name=box]")
    frame = picker.bounding_box()

    def chosen():
        return [float(side) for side in box.input_value().split(",")]

    page.mouse.move(frame["x"] + frame["width"] * 0.1, frame["y"] + frame["height"] * 0.2)
    page.mouse.down()
    page.mouse.move(frame["x"] + frame["width"] * 0.6, frame["y"] + frame["height"] * 0.7)
    page.mouse.up()
    expect(page).to_have_url(re.compile("box="))
    assert chosen() == pytest.approx([0.1, 0.2, 0.6, 0.7], abs=0.01)
    picker.press("ArrowRight")
    assert chosen() == pytest.approx([0.15, 0.2, 0.65, 0.7], abs=0.01)

    page.get_by_role("button", name="Use the whole image").click()
    expect(page).not_to_have_url(re.compile("box="))
    picker.click()
    expect(page).to_have_url(re.compile("box="))
    left, top, right, bottom = chosen()
    assert left <= 0.5 <= right
    assert top <= 0.5 <= bottom


def test_compare_outlines_where_a_variant_differs(page, indexed):
    marked = written(
        Image.open(io.BytesIO(indexed.host.routes["/blocks-0.jpg"])), "SAMPLE", (150, 120), 30, ink="red"
    )
    page.goto("/crawls")
    page.evaluate(SEND_FILE, ["drop", list(saved(marked))])
    expect(page.locator(".copy")).to_contain_text("Variant")
    page.locator(".copy").get_by_role("link", name="Compare").click()
    expect(page.locator("#verdict")).to_contain_text("These are variants")
    expect(page.locator(".difference")).to_have_count(2)


def test_more_like_these_and_compare(page, indexed):
    page.goto("/")
    for name in ("dots-0", "mirror"):
        page.get_by_label(f"Select {name}.jpg").check()
    page.get_by_role("button", name="Compare").click()
    expect(page.locator("main")).to_contain_text(re.compile(r"Confirmed copy\s+Mirrored"))
    expect(page.get_by_alt_text("The areas of B")).to_be_visible()

    page.goto("/")
    for name in ("stripes-0", "stripes-1"):
        page.get_by_label(f"Select {name}.jpg").check()
    page.get_by_role("button", name="More like these").click()
    expect_first(page, "stripes-[2-5]")
    page.get_by_label("More like blocks-0.jpg").click()
    expect_first(page, "blocks-[1-5]")


def test_results_download_as_they_are_shown(page, shop, system):
    shop.index(system, id_column="sku")
    page.goto(f"/search?id={shop.ids['stripes-0']}&box=0,0,0.9,1")
    page.get_by_label("One result per item").check()
    expect(page.locator(".tile")).to_have_count(10)
    shown = [int(tile.get_attribute("data-id")) for tile in page.locator(".tile").all()]

    page.get_by_text("Download").click()
    texts = {}
    for kind in ("CSV", "JSON"):
        with page.expect_download() as download:
            page.get_by_role("link", name=kind).click()
        texts[kind] = download.value.path().read_text("utf-8-sig")
    assert [int(row["id"]) for row in csv.DictReader(texts["CSV"].splitlines())] == shown
    assert [result["id"] for result in json.loads(texts["JSON"])["results"]] == shown


def downloaded(page, menu, kind="CSV"):
    page.get_by_text(menu, exact=True).click()
    with page.expect_download() as download:
        page.get_by_role("link", name=kind).click()
    return list(csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines()))


def shown_ids(page):
    return [each.get_attribute("data-id") for each in page.locator("main [data-id]").all()]


def test_downloads_hold_the_rows_shown_in_their_order(page, indexed, system):
    system.crawl([indexed.url(name) for name in indexed.names], collection="restricted")
    page.goto(f"/search?id={indexed.ids['dots-0']}&collection=shop&min_score=0.1&color=1")
    expect(page.locator(".copy")).to_have_count(1)
    rows = downloaded(page, "Download")
    assert [row["id"] for row in rows] == shown_ids(page)
    assert (rows[0]["id"], rows[0]["relation"]) == (str(indexed.ids["mirror"]), "duplicate")
    assert {row["collection"] for row in rows} == {"shop"}

    page.goto("/search?text=stripes&collection=shop")
    assert [row["id"] for row in downloaded(page, "Download", "Matches in URLs")] == shown_ids(page) != []

    page.goto("/?collection=shop")
    page.get_by_label("Sharpest").check()
    expect(page).to_have_url(re.compile("order=sharpest"))
    assert [row["id"] for row in downloaded(page, "Export")] == shown_ids(page)


def test_every_new_query_keeps_the_settings(page, indexed, system):
    system.crawl([indexed.url("dots-0")], collection="other")
    for collection in ("shop", "other"):
        system.api.post(
            "/classes/rules", {"collection": collection, "name": "all", "ranges": {"IA": {"min": 1}}}
        )
    page.goto(f"/search?id={indexed.ids['dots-1']}&box=0,0,0.9,1")
    page.get_by_label("Color").fill("0")
    page.get_by_text("Filters").click()
    page.get_by_label("Class").select_option("all")
    page.get_by_label("Field").select_option("pattern")
    page.get_by_label("Value", exact=True).fill("dots")
    page.get_by_role("button", name="Done").click()
    expect(page.locator(".tile")).to_have_count(5)

    def query():
        fields = parse_qs(urlsplit(page.url).query)
        assert [fields.pop(name) for name in ("color", "in_class", "where")] == [
            ["0"],
            ["all"],
            ["pattern=dots"],
        ]
        return list(fields)

    with page.expect_event("load"):
        page.get_by_label("More like dots-2.jpg").click()
    assert query() == ["id"]
    with page.expect_event("load"):
        page.locator("#query-file").set_input_files(indexed.unlisted("dots"))
    assert query() == ["query"]
    page.get_by_role("searchbox").fill("dots")
    with page.expect_event("load"):
        page.get_by_role("searchbox").press("Enter")
    assert query() == ["q"]
    page.get_by_label("Oldest").check()
    expect(page).to_have_url(re.compile("order=oldest"))
    page.get_by_alt_text("dots-3.jpg").click()
    with page.expect_navigation(url=re.compile("/search")):
        page.get_by_role("link", name="More like this").first.click()
    assert query() == ["id"]


def test_conditions_are_built_from_the_offered_fields_and_values(page, indexed):
    page.goto("/")
    page.get_by_text("Filters").click()
    page.get_by_label("Field").select_option("pattern")
    offered = page.locator("#where-values option")
    expect(offered).to_have_count(4)
    assert set(offered.all_text_contents()) == {"stripes", "dots", "blocks", "mirror"}
    page.get_by_label("Condition").select_option("is not")
    page.get_by_label("Value", exact=True).fill("dots,blocks")
    page.get_by_role("button", name="Add another").click()
    expect(page.locator(".tile")).to_have_count(7)
    page.get_by_label("Field").select_option("sku")
    page.get_by_label("Condition").select_option("is at most")
    page.get_by_label("Value", exact=True).fill("sku-1")
    page.keyboard.press("Enter")
    expect(page.locator(".tile")).to_have_count(4)
    assert parse_qs(urlsplit(page.url).query) == {"where": ["pattern!=dots,blocks", "sku<=sku-1"]}

    page.get_by_role("link", name="Remove Where: sku").click()
    expect(page.locator(".tile")).to_have_count(7)
    page.get_by_text("Filters").click()
    page.get_by_label("Where").fill("patern=dots")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Did you mean")).to_be_visible()
