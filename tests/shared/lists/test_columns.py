import pytest
from tests.support.lists import PAGE, A, B, read, refusal, urls

from vitrail.lists import AmbiguousColumnError

PICTURE = "https://files.example/{n}/{column}.jpg"
OPAQUE = "https://files.example/{n}/{column}"


def table(columns, rows=4):
    lines = [
        ",".join(cell.format(n=n, column=c) for c, cell in enumerate(columns.values())) for n in range(rows)
    ]
    return "\n".join([",".join(columns), *lines])


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"Thumbnail300KURL": PICTURE, "OriginalURL": PICTURE, "OriginalLandingURL": OPAQUE}, "OriginalURL"),
        ({"photo_url": OPAQUE, "photo_image_url": OPAQUE}, "photo_image_url"),
        ({"Variant Image": PICTURE, "Image Src": PICTURE, "Image Position": "1"}, "Image Src"),
        ({"link": OPAQUE, "additional_image_link": PICTURE, "image_link": PICTURE}, "image_link"),
        ({"URL": OPAQUE, "ThumbnailURL": OPAQUE}, "ThumbnailURL"),
        ({"thumbnail": PICTURE, "url": PICTURE}, "url"),
        ({"thumb": OPAQUE + "?fm=jpg", "full": OPAQUE + "?fm=jpg"}, "full"),
        ({"photo": OPAQUE, "file": PICTURE}, "file"),
        ({"avatar": PICTURE, "image": OPAQUE}, "image"),
        ({"license": OPAQUE, "address": OPAQUE}, "address"),
        ({"a": "https://wiki.example/wiki/File:{n}.jpg", "b": PICTURE}, "b"),
        ({"a": "https://shop.example/{n}.html", "b": OPAQUE}, "b"),
        ({"a": "https://shop.example/brand.png", "b": PICTURE}, "b"),
        ({"flickr_url": PICTURE, "coco_url": PICTURE}, "coco_url"),
        ({"url": OPAQUE, "image_url": ""}, "image_url"),
    ],
)
def test_the_image_column_is_found(columns, expected):
    assert read(table(columns)).column == expected


def test_images_that_start_far_down_are_found():
    reading = read("page,Image\n" + "".join(f"{PAGE}{n},\n" for n in range(2500)) + f"{PAGE},{A}\n")
    assert (reading.column, reading.candidates) == ("Image", ["page"])


def test_a_caption_that_is_a_url_makes_no_candidate():
    reading = read(f"one\t{A}\n{B}\t{A}\nthree\t{B}\n")
    assert (reading.column, reading.candidates) == ("2", [])


@pytest.mark.parametrize("names", [("front", "back"), ("Image 1", "Image 2"), ("image", "photo")])
def test_equal_columns_are_asked_about(names):
    error = refusal(table({"page": OPAQUE} | dict.fromkeys(names, PICTURE)))
    assert isinstance(error, AmbiguousColumnError)
    assert (error.code, error.candidates) == ("ambiguous_column", list(names))
    assert all(name in error.message for name in names)


def test_columns_can_be_named_loosely_and_several_at_once():
    text = f"id,Front View,back\n1,{A},{B}\n2,,{B}\n3,,\n"
    assert urls(text, column="FRONT_view") == [A, None, None]
    assert urls(text, column="front view, back") == [A, B, B, None]
    assert next(read(text, column="Front View,back").rows).metadata == {"id": "1"}


@pytest.mark.parametrize("option", ["column", "id_column"])
def test_an_unknown_column_names_the_real_ones(option):
    error = refusal(f"id,url\n1,{A}\n", **{option: "sku"})
    assert error.code == "unknown_column"
    assert '"id", "url"' in error.message
