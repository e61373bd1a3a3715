import csv
import io
import json

import pyarrow.parquet as pq
import pytest
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter
from tests.support.jobs import finish_jobs
from tests.support.shelf import collage

from vitrail.flags import SCORE_COLUMNS
from vitrail.store.catalog import placeholders


def notice():
    image = Image.new("RGB", (400, 300), "#eee")
    ImageDraw.Draw(image).text((200, 150), "Photo removed", "#444", anchor="mm", font_size=40)
    return image


@pytest.fixture
def ids(shelf):
    photo = collage(1)
    images = {
        "sharp": photo,
        "soft": photo.filter(ImageFilter.GaussianBlur(2)),
        "softer": photo.filter(ImageFilter.GaussianBlur(6)),
        "dark": ImageEnhance.Brightness(photo).enhance(0.2),
        "tiny": photo.resize((40, 30)),
    }
    return {name: shelf.add(image) for name, image in images.items()}


def browse(client, **fields):
    return client.get("/api/v1/images", query_string=fields).json


def forget_scores(shelf):
    shelf.sql(f"UPDATE images SET {', '.join(f'{column} = NULL' for column in SCORE_COLUMNS.values())}")


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"flag": "blurry"}, ["softer", "soft"]),
        ({"flag": ["dark", "tiny"]}, ["tiny", "dark"]),
        ({"flag": "any", "without_flag": ["blurry", "tiny"], "collection": "default"}, ["dark"]),
        ({"without_flag": "any"}, ["sharp"]),
        ({"order": "blurriest", "limit": 2}, ["softer", "soft"]),
        ({"order": "dark", "limit": 1}, ["dark"]),
    ],
)
def test_flags_filter_and_their_scores_sort(index_client, ids, fields, expected):
    assert [image["id"] for image in browse(index_client, **fields)["images"]] == [ids[n] for n in expected]


@pytest.mark.parametrize("order", ["blurriest", "sharpest", "tiny"])
def test_paging_by_a_score_gives_each_image_once(index_client, shelf, ids, order):
    shelf.sql("UPDATE images SET blurry_score = NULL, tiny_score = NULL WHERE id = %s", ids["soft"])
    page, seen = {"next": None}, []
    for _ in ids:
        page = browse(index_client, order=order, limit=1, cursor=page["next"])
        seen += [image["id"] for image in page["images"]]
    assert sorted(seen) == sorted(ids.values())


def test_every_export_has_the_flags_and_scores(index_client, ids):
    def export(kind):
        return index_client.get(f"/api/v1/export?type={kind}").data

    expected = [[], ["blurry"], ["blurry"], ["dark"], ["tiny"]]
    lines = [json.loads(line) for line in export("jsonl").splitlines()]
    assert [line["flags"] for line in lines] == expected
    assert lines[2]["blurry_score"] > lines[1]["blurry_score"] > 0.5 > lines[0]["blurry_score"]
    assert pq.read_table(io.BytesIO(export("parquet")))["flags"].to_pylist() == expected
    rows = csv.DictReader(io.StringIO(export("csv").decode("utf-8-sig")))
    assert [json.loads(row["flags"]) for row in rows] == expected


def test_images_stored_without_flags_get_them_in_the_background(index, index_client, shelf, ids):
    def flags():
        return {image["id"]: image["flags"] for image in browse(index_client)["images"]}

    removed = shelf.add(notice(), url="http://cdn.example/0.jpg")
    expected = flags() | {removed: ["placeholder"]}
    for number in range(1, 5):
        shelf.hold([removed], url=f"http://cdn.example/{number}.jpg")
    forget_scores(shelf)
    assert not any(flags().values())
    finish_jobs(index)
    assert flags() == expected


def on_white():
    image = Image.new("RGB", (400, 300), "white")
    image.paste(collage(2).resize((140, 110)), (130, 95))
    return image


@pytest.mark.parametrize(
    ("image", "url", "count", "item", "expected"),
    [
        (notice, "http://cdn.example/{}.jpg", 5, None, True),
        (notice, "http://cdn.example/{}.jpg", 4, None, False),
        (notice, "http://cdn.example/image?id={}", 8, None, True),
        (notice, "http://cdn{}.example/a.jpg", 12, None, False),
        (notice, "file:///photos/{}.jpg", 12, None, False),
        (on_white, "http://cdn.example/{}.jpg", 9, None, False),
        (on_white, "http://cdn.example/{}.jpg", 10, None, True),
        (on_white, "http://cdn.example/{}.jpg", 12, "shoe", False),
        (on_white, "http://cdn.example/a.jpg?width={}", 12, None, False),
    ],
)
def test_a_placeholder_is_what_one_host_serves_for_many_urls(
    index, index_client, shelf, image, url, count, item, expected
):
    image_id = shelf.add(image(), url=url.format(0), item=item)
    for number in range(1, count):
        shelf.hold([image_id], url=url.format(number), item=item)
    with index.database.transaction() as cursor:
        placeholders.rescore(cursor, [image_id])
    assert browse(index_client)["images"][0]["flags"] == ["placeholder"] * expected
