import csv
import io

import pytest
from tests.support.crawls import counts, rows
from tests.support.hosts import status
from tests.support.stack import wait_for

from vitrail.errors import ConflictError


def test_a_paused_crawl_fetches_nothing_until_it_is_resumed(system, start_host):
    host = start_host(delay=0.05)
    path = f"/crawls/{system.api.post('/crawls', {'urls': host.urls(range(300))})['id']}"
    wait_for(lambda: host.paths)

    system.api.post(f"{path}/pause")
    wait_for(lambda: system.sql("SELECT count(*) FROM crawl_sessions") == [(0,)])
    paused = system.api.get(path)
    assert paused["state"] == "paused"
    assert len(host.paths) == paused["indexed"] < 300

    host.delay = 0
    assert counts(system.wait_for_crawl(system.api.post(f"{path}/resume")["id"])) == (300, 0, 300, 0, 0)
    assert len(host.paths) == 300


def test_cancelling_one_crawl_leaves_another_of_the_same_urls_whole(system, start_host):
    host = start_host(delay=0.05)
    first, second = (system.api.post("/crawls", {"urls": host.urls(range(200))}) for _ in range(2))
    wait_for(lambda: host.paths)

    cancelled = system.api.post(f"/crawls/{first['id']}/cancel")

    assert counts(system.wait_for_crawl(second["id"])) == (200, 0, 200, 0, 0)
    assert counts(system.api.get(f"/crawls/{first['id']}")) == counts(cancelled)
    assert (cancelled["state"], cancelled["pending"]) == ("cancelled", 0)
    assert [row["cause"] for row in rows(system, first)].count("cancelled") == cancelled["skipped"] > 0
    with pytest.raises(ConflictError, match="cannot be resumed"):
        system.api.post(f"/crawls/{first['id']}/resume")


def test_a_retry_fetches_only_the_chosen_failures(system, start_host):
    host = start_host({"/1.jpg": status(404), "/2.jpg": status(403)})
    crawl = system.crawl(host.urls([1, 2, 3, 1]))
    host.routes.clear()
    host.asked.clear()

    system.api.post(f"/crawls/{crawl['id']}/retry", {"cause": "http_404"})

    assert counts(system.wait_for_crawl(crawl["id"])) == (3, 0, 2, 1, 0)
    assert host.paths == ["/1.jpg"]
    assert [row["outcome"] for row in rows(system, crawl)] == ["indexed", "failed", "indexed", "indexed"]


def test_the_outcomes_file_has_every_row_and_no_password_or_formula(system, host):
    crawl = system.crawl([f"http://me:secret@{host.name}/1.jpg", "=1+1", f"{host.url}/gone"])

    text = b"".join(system.api.download(f"/crawls/{crawl['id']}/outcomes.csv")).decode("utf-8-sig")

    assert [(row["line"], row["url"], row["outcome"]) for row in csv.DictReader(io.StringIO(text))] == [
        ("1", f"http://me:***@{host.name}/1.jpg", "indexed"),
        ("2", "'=1+1", "unusable"),
        ("3", f"{host.url}/gone", "failed"),
    ]
