"""The job that completes a sync, one step at a time."""

import pytest
from tests.support.jobs import finish_jobs, take_steps
from tests.support.shelf import random_keys

from vitrail.catalog.removal import remove_crawl
from vitrail.client.crawls import require_success
from vitrail.crawls import control, submit
from vitrail.crawls.models import CrawlOptions
from vitrail.crawls.progress import get_crawl
from vitrail.errors import VitrailError
from vitrail.jobs import actions
from vitrail.net.urls import parse_url
from vitrail.store.crawl.loading import url_digest
from vitrail.store.jobs import leases
from vitrail.store.jobs.jobs import Kind

# One URL that goes is named twice, in different steps.
URLS = [f"https://pictures.example/{number}.jpg" for number in (*range(4500), 1)]


def add(index, urls, **options):
    crawl_id = submit.open_crawl(index, CrawlOptions(**options), "list")
    submit.add_list(index, crawl_id, submit.read_urls(urls), "list", None)
    return submit.close_crawl(index, crawl_id).id


def urls_left(shelf):
    return shelf.sql("SELECT count(DISTINCT url) FROM list_rows WHERE url LIKE '%pictures%'")[0][0]


@pytest.fixture
def under_way(index, shelf):
    """A sync that keeps the first URL, and has removed one batch of the others."""
    [image_id] = shelf.add_keys(random_keys(0, 1), collection="other")
    shelf.sql("INSERT INTO urls VALUES (%s, %s)", url_digest(parse_url(URLS[0])), image_id)
    add(index, URLS)
    crawl_id = add(index, URLS[:1], sync=True, confirm_removal=True)
    take_steps(index, 2)
    assert (get_crawl(index, crawl_id).sync_state, urls_left(shelf)) == ("removing", 2502)
    return crawl_id


def test_another_worker_goes_on_where_a_killed_one_stopped(index, shelf, under_way):
    with index.database.transaction() as cursor:
        assert leases.claim(cursor, "killed", [Kind.SYNC], 0, None)

    finish_jobs(index)

    crawl = get_crawl(index, under_way)
    assert (crawl.state, crawl.removed, urls_left(shelf)) == ("done", 4499, 1)


def test_a_pause_holds_the_removal_back(index, shelf, under_way):
    control.pause(index, under_way)
    finish_jobs(index)
    assert (get_crawl(index, under_way).removed, urls_left(shelf)) == (None, 2502)

    control.resume(index, under_way)
    finish_jobs(index)
    assert (get_crawl(index, under_way).removed, urls_left(shelf)) == (4499, 1)


def test_a_cancelled_removal_reports_what_it_removed(index, shelf, under_way):
    control.cancel(index, under_way)
    finish_jobs(index)

    assert (get_crawl(index, under_way).removed, urls_left(shelf)) == (4500 - 2502, 2502)


@pytest.mark.parametrize("way", ["retry", "resume"])
def test_a_failed_job_ends_the_crawl_with_the_cause_until_it_is_taken_up(index, shelf, under_way, way):
    shelf.sql("ALTER TABLE syncs ADD CONSTRAINT in_the_way CHECK (removed < 3000)")
    finish_jobs(index)
    crawl = get_crawl(index, under_way)
    assert (crawl.state, crawl.sync_state, crawl.removed) == ("done", "failed", 4500 - 2502)
    with pytest.raises(VitrailError, match="in_the_way"):
        require_success(crawl.model_dump())

    shelf.sql("ALTER TABLE syncs DROP CONSTRAINT in_the_way")
    if way == "retry":
        assert control.retry(index, under_way, control.RetryRequest()).state == "running"
    else:
        actions.resume(index, shelf.sql("SELECT id FROM jobs WHERE state = 'failed'")[0][0])
    finish_jobs(index)
    crawl = get_crawl(index, under_way)
    assert (crawl.state, crawl.sync_state, crawl.sync_error, urls_left(shelf)) == ("done", "done", None, 1)


def test_deleting_the_sync_ends_its_job(index, shelf, under_way):
    remove_crawl(index, under_way)

    assert shelf.sql("SELECT count(*) FROM jobs WHERE kind = 'sync'") == [(0,)]
