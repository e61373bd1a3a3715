"""A stack on a really small disk, which holds its temporary files too. Its worker cannot see that disk."""

import os
import shutil
import threading
import time
from contextlib import contextmanager, suppress

import pytest
from playwright.sync_api import expect
from tests.support.hosts import jpeg, serve_seed
from tests.support.stack import wait_for

from vitrail import disk
from vitrail.errors import UnavailableError

MIB = 2**20
PHOTO = jpeg(1) + os.urandom(9 * MIB)


@pytest.fixture
def site(site):
    if not os.path.ismount(site.data.path):
        pytest.skip("this user may not mount a small tmpfs")
    return site


@contextmanager
def room_of(site, size):
    """Another program takes all but `size` bytes beyond the reserve."""
    filler = site.data.path / "filler"
    try:
        with filler.open("wb") as file:
            os.posix_fallocate(file.fileno(), 0, max(disk.room(site.data.path) - size, 1))
        yield
    finally:
        filler.unlink()


def free(site):
    return shutil.disk_usage(site.data.path).free


def long_list(host, rows):
    return "".join(f"{host.url}/{row}.jpg?{os.urandom(100).hex()}\n" for row in range(rows)).encode()


def test_at_the_reserve_people_search_back_up_restart_and_delete_and_work_goes_on_later(
    site, start_host, open_page, tmp_path
):
    gate = threading.Event()
    host, slow = start_host(), start_host({"*": lambda handler: gate.wait(60) and serve_seed(handler)})
    site.crawl(host.urls(range(3)))
    doomed = site.crawl(host.urls([7]), collection="doomed")
    waiting = site.api.post("/crawls", {"urls": slow.urls(range(10, 20))})
    wait_for(lambda: slow.paths)
    printed = len(site.output)
    with room_of(site, -MIB):
        wait_for(lambda: site.sql("SELECT disk_room() <= 0") == [(True,)])
        gate.set()
        before = free(site)
        wait_for(lambda: "is full" in site.output)
        assert "is full" in site.text(f"/crawls/{waiting['id']}")
        wait_for(lambda: not site.metrics()["busy_processes"])
        assert "went silent" not in site.output[printed:]
        (tmp_path / "photo.jpg").write_bytes(jpeg(30))
        (tmp_path / "list.txt").write_bytes(long_list(host, 20_000))
        for source in ("photo.jpg", "list.txt"):
            refused = site.cli("add", tmp_path / source)
            assert (refused.returncode, "is full" in refused.stderr) == (1, True)
        with pytest.raises(UnavailableError, match="full"):
            site.api.upload("/crawls", [("file", "list.txt", long_list(host, 20_000))])

        for _ in range(4):
            answer = site.api.upload("/search", [("image", "q.jpg", PHOTO)])
        assert answer["results"][0]["urls"] == host.urls([1])
        assert site.api.get("/search", {"query": answer["query"]})["results"] == answer["results"]
        assert "Wrote 4 images" in site.cli("backup", site.data.path / "backup.zip").stdout
        restore = site.cli("restore", site.data.path / "backup.zip", "--data", site.data.path / "second")
        assert "too full for a new database" in restore.stderr

        site.stop()
        site.start()
        page = open_page(site.url)
        page.goto("/")
        page.get_by_label("Token").fill(site.search_token)
        page.get_by_role("button", name="Log in").click()
        page.locator("#query-file").set_input_files(
            {"name": "q.jpg", "mimeType": "image/jpeg", "buffer": PHOTO}
        )
        expect(page.get_by_role("heading", name="Confirmed copies")).to_be_visible(timeout=30_000)
        site.api.delete(f"/crawls/{doomed['id']}")
        assert site.api.get("/status")["images"] == 3
        assert free(site) > before - 20 * MIB
    assert "Traceback" not in site.output[printed:]
    assert site.wait_for_crawl(waiting["id"])["indexed"] == 10
    wait_for(lambda: "is full" not in site.text("/workers"))


def test_a_list_stops_at_the_reserve_and_can_be_deleted_there(site, host):
    crawl = site.api.post("/crawls", {"more": True})
    site.api.post(f"/crawls/{crawl['id']}/pause")
    with room_of(site, 24 * MIB):
        crawl = site.api.upload(f"/crawls/{crawl['id']}/lists", [("file", "a.txt", long_list(host, 70_000))])
        assert "disk is full" in crawl["list_error"]
        assert 0 < crawl["total"] < 70_000
        site.api.delete(f"/crawls/{crawl['id']}")
        assert free(site) > 64 * MIB


def test_a_disk_that_another_program_fills_to_the_last_byte_loses_nothing(site, start_host):
    gate = threading.Event()
    host = start_host({"*": lambda handler: gate.wait(30) and serve_seed(handler)})
    crawl = site.api.post("/crawls", {"urls": host.urls(range(60))})
    wait_for(lambda: host.paths)
    with room_of(site, -disk.reserve_bytes(300 * MIB) + 65536):
        gate.set()
        assert "is full" in site.text(f"/crawls/{crawl['id']}")
        assert site.metrics()["disk_free_bytes"] < MIB
        time.sleep(1)  # The worker tries to store. Which of its writes fail now differs from run to run.

    def indexed():
        with suppress(UnavailableError):
            return site.wait_for_crawl(crawl["id"])["indexed"]

    assert wait_for(indexed) == 60
    wait_for(lambda: "is full" not in site.text("/workers"))


def test_the_text_log_of_postgres_stays_small(site):
    log = site.data.path / "postgres.log"
    site.sql("DO $$ BEGIN RAISE LOG '%', repeat('x', 3000000); END $$")
    wait_for(lambda: log.stat().st_size < MIB)
    site.sql("DO $$ BEGIN RAISE LOG 'later'; END $$")
    assert "later" in log.read_text()
    assert log.stat().st_size < MIB
