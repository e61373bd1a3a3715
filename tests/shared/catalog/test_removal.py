import pytest
from tests.support.crawls import counts, rows
from tests.support.stack import wait_for

from vitrail.errors import InputError, NotFoundError


def images(system):
    return system.sql("SELECT count(*) FROM thumbnails")[0][0]


def test_deleting_an_image_takes_it_from_every_collection(system, host):
    first = system.crawl(host.urls([1, 2]))
    second = system.crawl([f"{host.url}/copy/1.jpg"], collection="other")
    image_id = rows(system, first)[0]["image_id"]

    system.api.delete(f"/images/{image_id}")

    assert images(system) == 1
    assert [counts(system.api.get(f"/crawls/{c['id']}")) for c in (first, second)] == [
        (1, 0, 1, 0, 0),
        (0,) * 5,
    ]
    with pytest.raises(NotFoundError):
        system.api.delete(f"/images/{image_id}")
    assert system.crawl(host.urls([1]))["indexed"] == 1


@pytest.mark.parametrize("kind", ["host", "crawl", "collection"])
def test_images_that_something_else_holds_stay(system, start_host, kind):
    host, mirror = start_host(), start_host()
    crawl = system.crawl(host.urls(range(3)), collection="a")
    system.crawl(mirror.urls([2]), collection="b")
    target = {kind: {"host": host.name, "crawl": crawl["id"], "collection": "a"}[kind]}

    preview = system.api.get("/removal", target)
    assert (preview["urls"], preview["images"], preview["kept_images"], images(system)) == (3, 2, 1, 3)

    assert system.api.post("/removal", target) == preview
    assert images(system) == 1
    assert system.sql("SELECT count(*) FROM urls") == [(1,)]


def test_a_url_can_be_deleted_from_one_collection(system, host):
    for collection in "ab":
        system.crawl(host.urls([1]), collection=collection)

    system.api.post("/removal", {"url": host.urls([1])[0], "collection": "a"})
    assert images(system) == 1
    system.api.post("/removal", {"url": host.urls([1])[0]})
    assert images(system) == 0


def test_a_url_with_a_password_is_deleted_by_the_form_that_is_shown(system, host):
    [row] = rows(system, system.crawl([f"http://me:secret@{host.name}/1.jpg"]))

    assert system.api.post("/removal", {"url": row["url"]})["images"] == 1


def test_deleting_an_item_leaves_a_pending_url_to_the_other_item_that_lists_it(system, start_host):
    host = start_host(delay=0.3)
    text = f"sku,image\nA,{host.url}/1.jpg\nA,{host.url}/2.jpg\nB,{host.url}/1.jpg\n"
    crawl = system.api.post("/crawls", {"text": text, "id_column": "sku"})

    system.api.post("/removal", {"item": "A"})

    assert counts(system.wait_for_crawl(crawl["id"])) == (1, 0, 1, 0, 0)
    assert [(row["item"], row["outcome"]) for row in rows(system, crawl)] == [("B", "indexed")]
    assert images(system) == 1


@pytest.mark.parametrize("kind", ["host", "collection"])
def test_a_crawl_in_flight_cannot_bring_deleted_images_back(system, start_host, kind):
    host = start_host(delay=0.02)
    system.api.post("/crawls", {"urls": host.urls(range(5000)), "collection": "a"})
    wait_for(lambda: images(system))

    system.api.post("/removal", {kind: host.name if kind == "host" else "a"})

    assert images(system) == 0
    wait_for(lambda: system.sql("SELECT count(*) FROM host_permits") == [(0,)])
    assert system.sql("SELECT 1 FROM images UNION SELECT 2 FROM queue UNION SELECT 3 FROM list_rows") == []


@pytest.mark.parametrize("target", [{}, {"image": 1, "crawl": 1}, {"image": 1, "collection": "a"}])
def test_a_request_must_name_one_thing(system, target):
    with pytest.raises(InputError, match="Name one"):
        system.api.post("/removal", target)


def test_a_host_may_have_its_scheme_but_no_path(system, host):
    system.crawl(host.urls([1]))

    for narrower in (f"{host.name}/old/", f"{host.url}/?old"):
        with pytest.raises(InputError, match="name it alone"):
            system.api.post("/removal", {"host": narrower})

    assert system.api.post("/removal", {"host": f"{host.url}/"})["images"] == 1
