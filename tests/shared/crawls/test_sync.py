import gzip
import io
import json

import pytest
from tests.support.crawls import rows
from tests.support.hosts import status
from tests.support.stack import wait_for
from tests.support.syncs import act, csv_of, held, open_sync, result, start_sync
from tests.support.syncs import sync as sync_list

from vitrail.errors import ConflictError, InputError


def sync(system, prices, **fields):
    text = "url,price\n" + "".join(f"{url},{price}\n" for url, price in prices.items())
    return sync_list(system, text, **fields)


def lines(urls):
    return "".join(f"{url}\n" for url in urls)


def close(system, path):
    return system.wait_for_crawl(system.api.post(f"{path}/close")["id"])


def paused_with_pending(system, urls, **fields):
    """A crawl whose URLs all wait."""
    path = f"/crawls/{system.api.post('/crawls', {'collection': 'shop', 'more': True, **fields})['id']}"
    system.api.post(f"{path}/pause")
    system.api.post(f"{path}/lists", {"urls": urls})
    return system.api.post(f"{path}/close")


@pytest.fixture
def shop(system, host):
    """Eight items, each with one image."""
    items = {f"s{seed}": url for seed, url in enumerate(host.urls(range(8)))}
    assert result(sync_list(system, items)) == ("done", 0, 0)
    return items


def test_a_sync_adds_updates_and_removes_but_keeps_ids(system, host):
    kept, moved, dropped, other, new = host.urls(range(5))
    first = sync(system, {kept: "old", moved: "old", dropped: "old", other: "old"})
    ids = [row["image_id"] for row in rows(system, first)]
    host.asked.clear()

    second = sync(system, {kept: "new", f"{moved}?v=2": "new", other: "new", new: "new"})

    assert sorted(host.paths) == ["/1.jpg?v=2", "/4.jpg"]
    assert [row["image_id"] for row in rows(system, second)][:3] == [ids[0], ids[1], ids[3]]
    assert system.sql("SELECT metadata FROM list_rows") == [({"price": "new"},)] * 4
    assert system.sql("SELECT count(*) FROM images") == [(4,)]
    assert second["removed"] == 2
    assert system.api.get(f"/crawls/{first['id']}")["replaced_by"] == second["id"]


def test_a_mass_removal_needs_confirmation(system, host):
    sync(system, dict.fromkeys(host.urls(range(6)), "old"))
    system.crawl(host.urls([5]), collection="other")

    with pytest.raises(ConflictError, match="remove 5 of the 6 URLs"):
        sync(system, dict.fromkeys(host.urls([0, 9]), "new"))
    assert system.sql("SELECT count(*) FROM images") == [(6,)]

    assert sync(system, dict.fromkeys(host.urls([0, 9]), "new"), confirm_removal=True)["removed"] == 5
    assert system.sql("SELECT count(*) FROM images") == [(3,)]


def test_a_list_that_breaks_off_removes_nothing(system, host):
    sync(system, dict.fromkeys(host.urls(range(3)), "old"))
    whole = gzip.compress("".join(f"{host.url}/0.jpg#{n}\n" for n in range(200_000)).encode())
    fields = {"collection": "shop", "sync": True, "confirm_removal": True}

    crawl = system.api.upload("/crawls", [("file", "a.gz", io.BytesIO(whole[: len(whole) // 10]))], fields)

    assert "Nothing was removed" in system.wait_for_crawl(crawl["id"])["list_error"]
    assert system.sql("SELECT count(*) FROM images") == [(3,)]


def test_items_keep_their_images_until_the_new_ones_arrive(system, shop, start_host):
    new_host = start_host({"*": status(503, {"Retry-After": 3600})})
    moved = shop | {"s0": f"{new_host.url}/20.jpg", "s1": f"{new_host.url}/21.jpg"}
    dropped = moved.pop("s7")

    for removed in (1, 0):
        crawl = sync_list(system, moved)
        assert result(crawl) == ("done", removed, 2)
        assert held(system) == sorted(set(shop.values()) - {dropped})
        system.sql("DELETE FROM origins")  # The hour has passed.

    new_host.routes.clear()
    assert result(act(system, crawl, "retry")) == ("done", 2, 0)
    assert held(system) == sorted(moved.values())
    assert system.sql("SELECT count(*) FROM images") == [(7,)]


def test_an_item_keeps_its_image_whatever_kept_the_new_one_away(system, shop, host):
    host.routes["/private"] = status(200, {"X-Robots-Tag": "noindex"}, b"x")
    ways = [f"{host.url}/gone", f"{host.url}/private", "not a URL", ""]
    moved = {sku: ways[place % 4] for place, sku in enumerate(shop)}

    assert result(sync_list(system, moved, confirm_removal=True)) == ("done", 0, 8)
    assert held(system) == sorted(shop.values())


def test_an_item_keeps_an_image_that_it_shared_with_another(system, host):
    shared, other = host.urls([0, 1])
    sync_list(system, {"a": shared, "b": shared, "c": other})

    sync_list(system, {"a": f"{host.url}/gone", "b": shared, "c": other})

    assert system.sql("SELECT item FROM list_rows WHERE image_id > 0 ORDER BY 1") == [("a",), ("b",), ("c",)]


def test_without_an_id_column_a_new_failure_may_be_a_move(system, host):
    urls, dead, moved = host.urls(range(6)), f"{host.url}/dead", f"{host.url}/moved"
    sync_list(system, [*urls, dead])
    assert result(sync_list(system, [*urls[:5], dead])) == ("done", 1, 0)

    for _ in range(2):
        crawl = sync_list(system, [*urls[:4], dead, moved])
        assert (crawl["state"], crawl["sync_state"], crawl["to_remove"]) == ("done", "needs_confirmation", 1)
        assert "1 new row gave no image" in crawl["question"]
        assert urls[4] in held(system)

    assert result(act(system, crawl, "confirm")) == ("done", 1, 0)
    assert held(system) == urls[:4]


@pytest.mark.parametrize("working", [0, 1])
def test_a_yes_does_not_cover_a_move_that_failed(system, shop, host, working):
    urls = list(shop.values())
    moved = [*urls[:working], *(f"{host.url}/gone-{number}" for number in range(7))]

    crawl = sync_list(system, moved, confirm_removal=True)

    assert crawl["to_remove"] == 8 - working
    assert result(system.api.post(f"/crawls/{crawl['id']}/decline")) == ("declined", None, None)
    with pytest.raises(ConflictError, match="not a sync that waits"):
        system.api.post(f"/crawls/{crawl['id']}/confirm")
    assert set(held(system)) == set(urls)


def test_a_source_with_no_usable_row_is_refused(system, shop, host):
    host.routes["/feed.csv"] = b"Service temporarily unavailable"
    unusable = csv_of({sku: url.removeprefix("http:") for sku, url in shop.items()})
    fields = {"collection": "shop", "sync": True, "confirm_removal": True}
    for source in ({"list_url": f"{host.url}/feed.csv"}, {"text": unusable}, {"urls": []}, {"urls": ["x"]}):
        with pytest.raises(InputError, match=r"no usable URL|no rows"):
            system.api.post("/crawls", fields | source)
    path = open_sync(system, {"a.txt": shop["s0"], "b.txt": "Try again later"}, confirm_removal=True)
    with pytest.raises(InputError, match=r"b\.txt has no usable URL"):
        close(system, path)

    assert held(system) == sorted(shop.values())
    assert len(system.api.get("/crawls")["crawls"]) == 1


def test_a_list_that_was_refused_ends_the_sync(system, shop, host):
    path = open_sync(system, {"a.txt": lines(host.urls(range(7)))}, confirm_removal=True)
    with pytest.raises(InputError):
        system.api.post(f"{path}/lists", {"list_url": f"{host.url}/b.txt"})

    crawl = close(system, path)

    assert (crawl["sync_state"], "404" in crawl["list_error"]) == ("cancelled", True)
    assert shop["s7"] in held(system)


@pytest.mark.parametrize("row", ["{sku},{url}\n", '{{"sku": "{sku}", "url": "{url}"}}\n'])
def test_a_download_that_is_cut_in_a_row_removes_nothing(system, shop, host, row):
    text = "".join(row.format(sku=sku, url=url) for sku, url in list(shop.items())[:7])
    host.routes["/feed"] = status(200, {"Content-Length": None, "Connection": "close"}, text[:-5].encode())

    crawl = system.api.post("/crawls", {"list_url": f"{host.url}/feed", "collection": "shop", "sync": True})

    assert "cut off in its last row" in system.wait_for_crawl(crawl["id"])["list_error"]
    assert (crawl["total"], set(held(system))) == (6, set(shop.values()))


def test_a_yes_does_not_cover_a_damaged_record(system, shop):
    records = [json.dumps({"sku": sku, "url": url}) for sku, url in shop.items()]
    records[3] = records[3][:-9]

    crawl = sync_list(system, lines(records), id_column="sku", confirm_removal=True)

    assert "1 line is not valid JSON" in crawl["question"]
    assert shop["s3"] in held(system)


@pytest.mark.parametrize(("name", "left_out"), [("part-{}.txt", 1), ("train-0{}-of-03.txt", 2)])
def test_a_missing_shard_is_noticed(system, host, name, left_out):
    shards = {name.format(n): lines(host.urls([2 * n, 2 * n + 1])) for n in range(3)}
    close(system, open_sync(system, shards))
    del shards[name.format(left_out)]

    with pytest.raises(ConflictError, match=f"{name.format(left_out)} did not come"):
        close(system, open_sync(system, shards))
    crawl = close(system, open_sync(system, shards, confirm_removal=True))

    assert "numbered files is missing" in crawl["question"]
    assert len(set(held(system))) == 6


def test_pending_rows_count_and_the_number_is_true(system, host):
    waiting = paused_with_pending(system, host.urls(range(100, 2400)))

    with pytest.raises(ConflictError, match="remove 2,299 of the 2,300 URLs") as refusal:
        sync_list(system, host.urls([100]))
    assert (refusal.value.to_remove, system.api.get(f"/crawls/{waiting['id']}")["pending"]) == (2299, 2300)

    assert sync_list(system, host.urls([100]), confirm_removal=True)["removed"] == 2299
    assert system.sql("SELECT url FROM list_rows") == [tuple(host.urls([100]))]
    assert system.sql("SELECT count(*) FROM queue") == [(0,)]


@pytest.mark.parametrize("agreed", [{}, {"confirm_removal": True, "max_removal": 1}])
def test_the_size_is_judged_again_at_the_removal(system, shop, host, agreed):
    opened = [system.api.post("/crawls", {"collection": "shop", "more": True}) for _ in range(2)]
    crawl = paused_with_pending(system, host.urls(range(7)), sync=True, **agreed)
    later = system.crawl(host.urls([50]), collection="shop")

    def add_between(earlier, seeds):
        path = f"/crawls/{earlier['id']}"
        system.api.post(f"{path}/pause")
        system.api.post(f"{path}/lists", {"urls": host.urls(seeds)})
        system.api.post(f"{path}/close")

    add_between(opened[0], range(100, 130))
    assert act(system, crawl, "resume")["to_remove"] == 31
    add_between(opened[1], range(200, 205))
    assert act(system, crawl, "confirm")["to_remove"] == 36
    with pytest.raises(ConflictError, match="has grown"):
        act(system, crawl, "confirm", to_remove=31)

    assert result(act(system, crawl, "confirm", to_remove=36)) == ("done", 36, 0)
    assert held(system) == sorted(host.urls([*range(7), 50]))
    assert system.api.get(f"/crawls/{later['id']}")["replaced_by"] is None


def test_a_paused_or_cancelled_sync_removes_nothing(system, shop, host):
    cancelled = paused_with_pending(system, host.urls(range(7)), sync=True)
    assert result(system.api.post(f"/crawls/{cancelled['id']}/cancel")) == ("cancelled", None, None)
    paused = paused_with_pending(system, host.urls(range(6)), sync=True)
    assert system.sql("SELECT count(*) FROM jobs WHERE kind = 'sync'") == [(0,)]
    assert set(held(system)) == set(shop.values())

    assert result(act(system, paused, "resume")) == ("done", 2, 0)
    assert held(system) == host.urls(range(6))


def test_of_two_syncs_at_once_the_later_one_holds(system, shop, host):
    first = paused_with_pending(system, host.urls([*range(7), 20]), sync=True)
    second = paused_with_pending(system, host.urls(range(1, 8)), sync=True)
    still_loading = open_sync(system, {"a.txt": lines(host.urls(range(1, 8)))})
    for crawl in (first, second):
        system.api.post(f"/crawls/{crawl['id']}/resume")
    last = start_sync(system, host.urls([*range(2, 8), 21]))

    wait_for(lambda: all(crawl["state"] != "running" for crawl in system.api.get("/crawls")["crawls"]))

    assert system.api.get(f"/crawls/{last['id']}")["sync_state"] == "done"
    assert system.api.get(still_loading)["sync_state"] == "cancelled"
    assert held(system) == sorted(host.urls([*range(2, 8), 21]))
    assert system.sql("SELECT sum(removed)::int FROM syncs") == [(3,)]
