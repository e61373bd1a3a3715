"""The real model, from words to results. The first run on a machine downloads it."""

import json

import pytest
from PIL import Image, ImageDraw
from playwright.sync_api import expect
from tests.support.stack import Stack, wait_for

from vitrail.settings import DEFAULT_SUBJECT_MODEL

STAR = [
    (128, 20),
    (153, 98),
    (236, 98),
    (169, 147),
    (194, 226),
    (128, 177),
    (62, 226),
    (87, 147),
    (20, 98),
    (103, 98),
]
SHAPES = {
    "circle": lambda draw, color: draw.ellipse((40, 40, 216, 216), color),
    "triangle": lambda draw, color: draw.polygon([(128, 30), (226, 216), (30, 216)], color),
    "star": lambda draw, color: draw.polygon(STAR, color),
}
DRAWINGS = [(color, shape) for color in ("red", "green", "blue") for shape in SHAPES]


def file_of(color, shape):
    """The name says nothing of the picture."""
    return f"drawing-{DRAWINGS.index((color, shape))}.png"


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    folder = tmp_path_factory.mktemp("drawings")
    for color, shape in DRAWINGS:
        image = Image.new("RGB", (256, 256), "white")
        SHAPES[shape](ImageDraw.Draw(image), color)
        image.save(folder / file_of(color, shape))
    stack = Stack(
        tmp_path_factory.mktemp("stack"), workers=1, env={"VITRAIL_SUBJECT_MODEL": DEFAULT_SUBJECT_MODEL}
    )
    try:
        assert stack.cli("subject", "download").returncode == 0
        stack.env["HF_HUB_OFFLINE"] = "1"
        assert stack.start().cli("add", folder, "--wait").returncode == 0
        wait_for(lambda: stack.api.get("/status")["subject"]["pending"] == 0)
        yield stack
    finally:
        stack.close()


def search_bar(page, words):
    page.get_by_role("searchbox").fill(words)
    page.keyboard.press("Enter")
    expect(page.get_by_text(f"Images that show {words}")).to_be_visible()


def test_words_find_what_a_picture_shows_and_steer_a_search_by_image(stack, open_page):
    page = open_page(stack.url)
    page.goto("/")
    first = page.locator("#images img").first
    for words, drawing in [("A green star", ("green", "star")), ("ein roter Kreis", ("red", "circle"))]:
        search_bar(page, words)
        expect(first).to_have_attribute("alt", file_of(*drawing))
    expect(page.locator("#named")).to_have_count(0)

    page.locator("#images .tile").first.hover()
    page.get_by_role("link", name=f"More like {file_of('red', 'circle')}").click()
    expect(page.get_by_role("radio", name="Subject")).to_be_checked()
    page.get_by_label("Like this, but").fill("blue")
    page.keyboard.press("Enter")
    page.wait_for_url("**text=blue**")
    expect(first).to_have_attribute("alt", file_of("blue", "circle"))
    page.get_by_role("radio", name="Similar").check()
    expect(page.get_by_role("heading", name="Similar images")).to_be_visible()

    search_bar(page, "drawing 4")
    expect(page.locator("#named img")).to_have_attribute("alt", "drawing-4.png")


def test_a_class_is_made_from_words(stack, open_page):
    page = open_page(stack.url)
    page.goto("/classes?collection=default")
    for shape in SHAPES:
        page.get_by_label("Words for a new class").fill(shape)
        page.keyboard.press("Enter")
        expect(page.get_by_text(f"from the words “{shape}”")).to_be_visible()
    stars = stack.api.get("/images", {"collection": "default", "in_class": "star"})["images"]
    assert sorted(one["urls"][0].rpartition("/")[2] for one in stars) == [
        file_of(color, shape) for color, shape in DRAWINGS if shape == "star"
    ]


def test_the_command_takes_words(stack):
    results = json.loads(stack.cli("search", "--text", "un triangle bleu", "--json").stdout)["results"]
    assert results[0]["urls"][0].endswith(file_of("blue", "triangle"))


def test_with_the_model_off_the_pages_say_what_it_would_give(index_client, shelf):
    image_id = shelf.add(Image.new("RGB", (32, 32), "red"))
    assert "vitrail up --subject" in index_client.get("/?q=fish").text
    for address in ("/search?text=fish", f"/search?id={image_id}&mode=subject"):
        assert "VITRAIL_SUBJECT_MODEL" in index_client.get(address).text
