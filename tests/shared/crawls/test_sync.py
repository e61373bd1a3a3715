import gzip
import io

import pytest
from tests.support.crawls import rows

from vitrail.errors import ConflictError


def sync(system, prices, **fields):
    text = "url,price\n" + "".join(f"{url},{price}\n" for url, price in prices.items())
    crawl = system.api.post("/crawls", {"text": text, "collection": "shop", "sync": True, **fields})
    return system.wait_for_crawl(crawl["id"])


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
