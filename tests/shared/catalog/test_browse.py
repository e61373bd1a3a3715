import hashlib

import pytest
from tests.support.shelf import collage, random_keys, saved

from vitrail.catalog import collections
from vitrail.catalog.images import browse, details, list_sources
from vitrail.catalog.items import item
from vitrail.catalog.models import (
    BrowseRequest,
    CollectionRequest,
    ImageRequest,
    ItemRequest,
    RenameRequest,
    SourcesRequest,
)
from vitrail.catalog.status import status
from vitrail.errors import ConflictError, InputError, NotFoundError
from vitrail.search.actions import search
from vitrail.search.models import SearchRequest
from vitrail.store.catalog import browsing, image_counts
from vitrail.vision.describe import describe


def browsed(index, **fields):
    page = browse(index, BrowseRequest(**fields))
    rest = browsed(index, **fields | {"cursor": page.next}) if page.next else []
    return [image.id for image in page.images] + rest


FILTERS = [
    ({}, "abc"),
    ({"collection": "shop"}, "ab"),
    ({"crawl": 2}, "bc"),
    ({"host": "CDN.example"}, "a"),
    ({"host": "https://art.example:8443/"}, "c"),
    ({"min_width": 600}, "ac"),
    ({"max_width": 600, "min_height": 600, "max_height": 700}, "c"),
    ({"orientation": "portrait"}, "b"),
    ({"orientation": "square"}, "c"),
    ({"format": "JPG"}, "a"),
    ({"format": "png", "collection": "shop"}, "b"),
    ({"metadata": "year=1900"}, "ac"),
    ({"metadata": ["year=1900", "tags=oil"]}, "c"),
    ({"metadata": {"note": "a=b 100%"}}, "b"),
    ({"metadata": "year=19"}, ""),
    ({"q": "RED shoe"}, "a"),
    ({"q": "red_shoe-7.jpg"}, "a"),
    ({"q": "ёлка"}, "c"),
    ({"q": "second"}, "c"),
    ({"q": "sku 9"}, "b"),
    ({"q": "red", "orientation": "square"}, ""),
    ({"q": "hunter2"}, ""),
    ({"q": "year"}, ""),
    ({"q": "' & !:*"}, ""),
    ({"collection": "museum", "metadata": "note=a=b 100%"}, ""),
]


def test_filters_mean_the_same_in_browsing_and_searching(index, shelf, monkeypatch):
    monkeypatch.setattr(browsing, "_PEEK", 1)

    def group(seed, width, height, kind, **row):
        shape = {"width": width, "height": height, "format": kind}
        return shelf.add_keys(random_keys(seed, 5), shape=shape, **row)

    shoe, art = "http://cdn.example/a/Red%20Shoe_7.jpg", "http://art.example:8443/x"
    note = {"note": "a=b 100%", "page": "http://me:hunter2@shop.example/"}
    painting = {"year": 1900, "tags": ["oil"], "title": "Ёлка\nsecond line"}
    groups = {
        "a": group(0, 800, 600, "jpeg", collection="shop", url=shoe, metadata={"year": "1900"}),
        "b": group(1, 300, 900, "png", collection="shop", item="SKU-9", metadata=note),
        "c": group(2, 600, 600, "png", collection="museum", url=art, metadata=painting),
    }
    shelf.hold(groups["b"] * 2, collection="museum")
    for filters, names in FILTERS:
        expected = [image_id for name in names for image_id in groups[name]]
        assert browsed(index, limit=2, **filters) == expected[::-1], filters
        assert browsed(index, limit=4, order="oldest", **filters) == expected, filters
        results = search(index, SearchRequest(id=1, **filters)).results
        assert sorted(result.id for result in results) == expected, filters


@pytest.mark.parametrize("cursor", ["x", "1_2", "nan"])
def test_a_foreign_cursor_is_refused(index, cursor):
    with pytest.raises(InputError, match="cursor"):
        browse(index, BrowseRequest(cursor=cursor))


def test_details_give_distinct_sources_newest_first(index, shelf):
    content = saved(collage(1))
    image_id = shelf.add(content, url="http://a.example/1", collection="old", item="first")
    shelf.hold([image_id] * 2, "http://b.example/1", "new")
    image = details(index, ImageRequest(id=image_id))
    assert image.urls == ["http://b.example/1", "http://a.example/1"]
    assert [source.collection for source in image.sources] == ["new", "old"]
    assert (image.width, image.bytes, image.sha256) == (
        320,
        len(content),
        hashlib.sha256(content).hexdigest(),
    )
    assert image.coefficients == pytest.approx(describe(content).coefficients.as_dict())
    assert browse(index, BrowseRequest(collection="old")).images[0].item == "first"


def test_an_image_with_very_many_sources_lists_them_by_page(index, shelf):
    (image_id,) = shelf.add_keys(random_keys(0, 1), url="http://a.example/0")
    for number in range(1, 120):
        shelf.hold([image_id], f"http://a.example/{number}")
    assert details(index, ImageRequest(id=image_id)).more_sources
    first = list_sources(index, SourcesRequest(id=image_id, limit=70))
    second = list_sources(index, SourcesRequest(id=image_id, limit=70, cursor=first.next))
    assert [int(one.url[17:]) for one in first.sources + second.sources] == list(range(120))[::-1]
    assert second.next is None


def test_very_long_texts_can_be_stored_and_found(index, shelf):
    long = "".join(hashlib.sha256(bytes([n])).hexdigest() for n in range(200))
    words = " ".join(f"w{n}" for n in range(300_000))
    ids = shelf.add_keys(random_keys(0, 2), item=long, metadata={"blob": long, "text": words})
    shelf.add_keys(random_keys(1, 1), item=long + "x")
    assert [image.id for image in item(index, ItemRequest(item=long)).images] == ids
    assert browsed(index, metadata=f"blob={long}", order="oldest") == ids


def test_collections_are_created_renamed_and_counted(index, shelf):
    ids = shelf.add_keys(random_keys(0, 3), collection="shop")
    shelf.hold(ids[:2], collection="shop")
    shelf.hold(ids[:1], collection="Best of")
    collections.create(index, CollectionRequest(name="empty"))
    assert collections.rename(index, RenameRequest(name="shop", new_name="store")).images == 3
    listed = collections.list_collections(index).collections
    assert [(one.name, one.images, one.crawls) for one in listed] == [
        ("Best of", 1, 1),
        ("empty", 0, 0),
        ("store", 3, 1),
    ]
    with pytest.raises(ConflictError):
        collections.create(index, CollectionRequest(name="store"))
    with pytest.raises(ConflictError):
        collections.rename(index, RenameRequest(name="empty", new_name="store"))
    with pytest.raises(NotFoundError):
        collections.collection(index, CollectionRequest(name="shop"))


def test_a_kept_count_lags_only_while_a_crawl_runs(index, shelf, monkeypatch):
    monkeypatch.setattr(image_counts, "_WORTH_KEEPING", 2)
    monkeypatch.setattr(image_counts, "_MAY_LAG", 2)
    shelf.add_keys(random_keys(0, 3))
    assert status(index).images == 3
    shelf.add_keys(random_keys(1, 1))
    assert status(index).images == 4
    shelf.sql("UPDATE crawls SET state = 'running'")
    shelf.add_keys(random_keys(2, 1))
    assert status(index).images == 4
    shelf.sql("UPDATE crawls SET state = 'done'")
    assert status(index).images == 5
