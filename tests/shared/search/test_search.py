import numpy as np
import pytest
from bench.pairs import written
from PIL import Image, ImageOps
from tests.support.image_files import cutout, flattened
from tests.support.scenes import scene
from tests.support.shelf import collage, random_keys, saved

from vitrail.errors import InputError, NotFoundError, TooLargeError
from vitrail.search import queries
from vitrail.search.actions import neighbors, search
from vitrail.search.compare import compare
from vitrail.search.download import results_csv
from vitrail.search.models import CompareRequest, NeighborsRequest, NewQuery, SearchRequest
from vitrail.store.index import queries as kept
from vitrail.vision.key import steer


@pytest.fixture
def find(index):
    return lambda **fields: search(index, SearchRequest(**fields)).results


@pytest.fixture
def collages(shelf):
    return [shelf.add(collage(seed)) for seed in range(8)]


def ids(results):
    return [result.id for result in results]


def all_pages(index, **fields):
    page = search(index, SearchRequest(**fields))
    return page.results + (all_pages(index, **fields | {"cursor": page.next}) if page.next else [])


@pytest.mark.parametrize("mode", ["similar", "coefficients", "copies"])
def test_an_upload_its_kept_query_and_its_stored_image_find_the_same(index, find, collages, mode):
    first = search(index, SearchRequest(image=saved(collage(3)), mode=mode))
    assert (first.results[0].id, first.results[0].score) == (collages[3], 1)
    assert find(query=first.query, mode=mode) == first.results
    scored = [(result.id, result.score) for result in find(id=collages[3], mode=mode)]
    assert scored == [(result.id, result.score) for result in first.results]
    assert len(scored) == (1 if mode == "copies" else 8)


def test_an_empty_index_has_no_results(find):
    assert find(image=saved(collage(1))) == find(image=saved(collage(1)), mode="copies") == []


def test_the_query_is_left_out_only_when_asked(find, collages):
    assert set(ids(find(id=collages[:2], limit=6, exclude_self=True))) == set(collages[2:])
    assert collages[0] not in ids(find(image=saved(collage(0)), exclude_self=True))


@pytest.mark.parametrize("color", [None, 0, 0.8, 1])
def test_compare_gives_the_scores_of_search(index, find, collages, color):
    by_coefficients = {result.id: result.score for result in find(id=collages[0], mode="coefficients")}
    for result in find(id=collages[0], color=color, limit=3):
        compared = compare(index, CompareRequest(a=collages[0], b=result.id, color=color))
        assert (compared.score, compared.coefficients_score) == (result.score, by_coefficients[result.id])
        if color is not None:
            mixed = (1 - color) * compared.structure_score + color * compared.color_score
            assert compared.score == pytest.approx(mixed, abs=0.002)
        assert (compared.overlap is not None) == (result.id == collages[0])


def test_several_images_score_the_mean_of_their_scores(find, collages):
    one, two, both = ({r.id: r.score for r in find(id=q)} for q in (*collages[:2], collages[:2]))
    assert both == pytest.approx({id_: (one[id_] + two[id_]) / 2 for id_ in collages}, abs=0.002)


def test_a_box_searches_with_a_part(shelf, find, collages):
    pair = Image.new("RGB", (640, 240))
    pair.paste(collage(2))
    pair.paste(collage(5), (320, 0))
    assert find(image=saved(pair), box="0.5,0,1,1")[0].id == collages[5]
    stored = shelf.add(pair)
    assert find(id=stored, box="0,0,0.5,1", exclude_self=True)[0].id == collages[2]
    with pytest.raises(InputError, match="one image"):
        find(id=collages[:2], box="0,0,0.5,1")


def test_a_copy_comes_with_its_overlap(find, collages):
    (copy,) = find(image=saved(ImageOps.mirror(collage(4).crop((32, 24, 320, 240)))), mode="copies")
    assert (copy.id, copy.overlap.mirrored) == (collages[4], True)
    assert copy.overlap.box == pytest.approx((0.1, 0.1, 1, 1), abs=0.03)
    assert find(image=saved(collage(99)), mode="copies") == []


def test_copies_are_labelled_and_no_lowest_score_hides_one(index, find, shelf):
    original = scene(0)
    crop = shelf.add(saved(original.crop((0, 0, 300, 220)).rotate(90, expand=True), quality=90))
    marked = shelf.add(saved(written(original, "sample", (360, 270), 40), quality=90))
    found = search(index, SearchRequest(image=saved(original, quality=90), mode="copies", min_score=1))
    assert {result.id: (result.relation, result.reason) for result in found.results} == {
        crop: ("duplicate", "cropped"),
        marked: ("variant", "a caption, watermark or sticker"),
    }
    assert b",relation,reason" in b"".join(results_csv(found))
    assert find(id=crop)[0].relation is None

    compared = compare(index, CompareRequest(a=found.query, b=marked))
    assert (compared.relation, compared.better) == ("variant", "a")
    assert compared.b.differences[0] == pytest.approx((0.61, 0.69, 0.89, 0.83), abs=0.06)
    part = compare(index, CompareRequest(a=found.query, b=marked, box="0.3,0.3,1,1"))
    assert part.a.differences[0] == pytest.approx(compared.a.differences[0], abs=0.03)


def test_a_cutout_and_its_copy_on_black_find_each_other(find, shelf, collages):
    clear, on_black = shelf.add(saved(cutout(0), "PNG")), shelf.add(saved(flattened(cutout(0), "black")))
    for query in (clear, on_black):
        found = find(id=query, mode="copies")
        assert {(one.id, one.relation) for one in found} == {(clear, "duplicate"), (on_black, "duplicate")}


def test_a_blank_image_finds_only_its_own_file(find, shelf):
    blanks = [saved(Image.new("RGB", (side, side), "white")) for side in (100, 200)]
    own, _ = map(shelf.add, blanks)
    assert ids(find(image=blanks[0], mode="copies")) == [own]


def test_every_one_of_200_copies_is_found(index, shelf, collages):
    original = collage(50)
    copies = [shelf.add(saved(original.resize((300 + n, 225 + n * 3 // 4)))) for n in range(200)]
    found = all_pages(index, image=saved(original), mode="copies", limit=150)
    assert sorted(ids(found)) == copies


def test_pages_follow_the_exact_order_through_ties(index, shelf):
    keys = np.repeat(random_keys(1, 30), 4, axis=0)
    stored = shelf.add_keys(keys)
    scores = (keys @ steer(keys[0], 0)).round(5)
    found = all_pages(index, id=stored[0], color=0, limit=7)
    assert ids(found) == [stored[n] for n in np.argsort(-scores, kind="stable")]
    cut = all_pages(index, id=stored[0], color=0, limit=7, min_score=found[30].score)
    assert cut == [result for result in found if result.score >= found[30].score]


def test_images_that_arrive_between_pages_repeat_nothing(index, shelf):
    keys = random_keys(2, 30)
    stored = shelf.add_keys(keys)
    expected = ids(all_pages(index, id=stored[0]))
    first = search(index, SearchRequest(id=stored[0], limit=10))
    shelf.add_keys([keys[0]] * 50)
    assert ids(first.results + all_pages(index, id=stored[0], cursor=first.next)) == expected


@pytest.fixture
def shop(shelf):
    """Ten items of twelve images each, ever less like the first."""
    first = 10 * random_keys(3, 1)[0]
    return {
        f"sku/{n}": shelf.add_keys(
            random_keys(n, 12, first + n / 4 * 10 * random_keys(100 + n, 1)[0], 0.01),
            collection="shop",
            item=f"sku/{n}",
        )
        for n in range(10)
    }


def test_one_result_per_item_across_pages(index, shop):
    found = all_pages(index, id=shop["sku/0"][0], per_item=True, limit=3)
    assert sorted(result.item for result in found) == list(shop)
    assert all(result.id in shop[result.item] for result in found)


def test_the_own_item_can_be_left_out(find, shop):
    for query in ({"id": shop["sku/0"][0]}, {"item": "sku/0"}):
        assert ids(find(**query, exclude_item=True, limit=12)) == ids(find(**query, limit=24))[12:]


def test_neighbors_stay_in_the_collection_and_share_images(index, shelf, shop):
    shelf.hold(shop["sku/0"][:1], collection="shop", item="twin", metadata={"size": "XL"})
    shelf.hold(shop["sku/0"][:1], collection="elsewhere", item="stranger")
    found = neighbors(index, NeighborsRequest(item="sku/0")).results
    assert (found[0].item, found[0].metadata) == ("twin", {"size": "XL"})
    assert sorted(result.item for result in found[1:]) == list(shop)[1:]
    assert [(source.collection, source.item) for source in found[0].sources] == [("shop", "twin")]


def test_a_filtered_result_has_only_the_sources_that_pass(shelf, find):
    (image,) = shelf.add_keys(random_keys(0, 1), collection="a", metadata={"license": "cc0"})
    shelf.hold([image], "http://a.example/paid", "a", metadata={"license": "paid"})
    shelf.hold([image], "http://b.example/free", "b", metadata={"license": "cc0"})
    (result,) = find(id=image, collection="a", metadata="license=cc0")
    assert [(source.collection, source.metadata) for source in result.sources] == [("a", {"license": "cc0"})]
    assert len(result.urls) == 1
    assert len(find(id=image)[0].sources) == 3


def test_an_item_name_in_two_collections_must_be_told_apart(shelf, find, shop):
    (other,) = shelf.add_keys(random_keys(7, 1), collection="museum", item="sku/0")
    with pytest.raises(InputError, match="'museum', 'shop'"):
        find(item="sku/0")
    assert find(item="sku/0", item_collection="museum")[0].id == other
    assert find(item="sku/0", collection="shop")[0].item == "sku/0"


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        ({"id": [1, 999]}, "unknown_image"),
        ({"id": 999, "box": "0,0,1,1"}, "unknown_image"),
        ({"id": 1, "collection": "nowhere"}, "unknown_collection"),
        ({"id": 1, "crawl": 2**40}, "unknown_crawl"),
        ({"item": "nothing"}, "unknown_item"),
        ({"query": "q123"}, "unknown_query"),
    ],
)
def test_what_does_not_exist_is_named(shelf, find, fields, code):
    shelf.add_keys(random_keys(0, 1))
    with pytest.raises(NotFoundError) as raised:
        find(**fields)
    assert raised.value.code == code


def test_kept_queries_expire_and_never_enter_the_index(index, shelf, find):
    token = queries.keep(index, NewQuery(image=saved(collage(1)))).query
    assert find(query=token) == []
    shelf.sql("UPDATE queries SET expires_at = now()")
    with pytest.raises(NotFoundError):
        find(query=token)
    with index.database.transaction() as cursor:
        kept.expire(cursor)
    assert shelf.sql("SELECT token FROM queries") == []


def test_kept_queries_are_bounded(index, shelf, monkeypatch):
    content = saved(collage(1))
    monkeypatch.setattr(kept, "TOTAL_BYTES", 3 * len(content))
    tokens = [queries.keep(index, NewQuery(image=content)).query for _ in range(6)]
    assert {token for (token,) in shelf.sql("SELECT token FROM queries")} == set(tokens[-3:])

    index.settings.max_image_bytes = 100
    with pytest.raises(TooLargeError):
        queries.keep(index, NewQuery(image=content))
    with pytest.raises(InputError):
        search(index, SearchRequest(image=b"<html>"))
    assert len(shelf.sql("SELECT token FROM queries")) == 3
