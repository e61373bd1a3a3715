import random
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import pytest
from tests.support.duplicates import found, listed, mirrored, original, outcomes, run_job, smaller
from tests.support.jobs import finish_jobs, take_steps

from vitrail.catalog.removal import RemovalRequest, remove
from vitrail.duplicates import jobs, neighbors, review, searches
from vitrail.duplicates.models import ImageChoice
from vitrail.store.duplicates import watches


@pytest.fixture(autouse=True)
def no_hold(monkeypatch):
    monkeypatch.setattr(watches, "_HOLD", "0 seconds")


def update(index, job):
    while jobs.get(index, job.id).waiting:
        jobs.update_watched(index)
        finish_jobs(index)
    return jobs.get(index, job.id)


def findings(index):
    with index.database.transaction() as cursor:
        return [job.findings for job in watches.listed(cursor)]


def test_copies_that_arrive_on_either_side_are_listed_once(index, shelf):
    first, second = (shelf.add(original(seed), collection="portfolio") for seed in (1, 2))
    old, unmatched = shelf.add(smaller(1), collection="crawl"), shelf.add(smaller(3), collection="crawl")
    job = run_job(index, collection="portfolio", against="crawl", watch=True)
    since = listed(index, job).since
    assert (found(index, job), found(index, job, since=since), findings(index)) == ([[old, first]], [], [1])

    copy, third = shelf.add(mirrored(2), collection="crawl"), shelf.add(original(3), collection="portfolio")
    shelf.add(smaller(1, 200), collection="elsewhere")
    assert jobs.get(index, job.id).waiting == 2
    job = update(index, job)
    assert (job.state, job.images, job.new, job.groups) == ("done", 6, 2, 3)
    assert found(index, job, since=since) == [[unmatched, third], [copy, second]]
    page = listed(index, job, since=since)
    assert all(group.found_at > job.first_finished_at for group in page.groups)
    assert (found(index, job, since=page.since), findings(index)) == ([], [3])
    assert len(listed(index, job, since=datetime(2020, 1, 1)).groups) == 3  # noqa: DTZ001


def test_the_very_same_file_is_new_at_each_url_but_not_when_listed_again(index, shelf):
    mine = shelf.add(original(1), collection="portfolio")
    shelf.add(original(2), collection="crawl")
    job = run_job(index, collection="portfolio", against="crawl", watch=True)
    since = listed(index, job).since
    for url, expected in [("a", [[mine]]), ("b", [[mine]]), ("b", [])]:
        shelf.hold([mine], collection="crawl", url=f"http://thief.example/{url}.jpg")
        shelf.sql("UPDATE list_rows SET url_digest = md5(url)::uuid")
        update(index, job)
        assert found(index, job, since=since) == expected
        since = listed(index, job, since=since).since


def test_undoing_a_decision_finds_nothing_new(index, shelf):
    best, small = shelf.add(original(1)), shelf.add(smaller(1))
    job = run_job(index, watch=True)
    since = listed(index, job).since
    review.undo(
        index, job.id, review.not_duplicate(index, job.id, best, ImageChoice(image=small)).decision.id
    )
    assert (found(index, job), found(index, job, since=since)) == ([[best, small]], [])


def test_a_copy_searches_for_itself_once_its_representative_has_gone(index, shelf):
    best, small = shelf.add(original(1)), shelf.add(smaller(1, 380))
    job = run_job(index, watch=True)
    remove(index, RemovalRequest(image=best))
    mirror = shelf.add(mirrored(1))
    assert found(index, update(index, job)) == [[small, mirror]]


def test_review_waits_for_an_update_and_the_job_stays_done(index, shelf):
    best, _ = shelf.add(original(1)), shelf.add(smaller(1))
    job = run_job(index, watch=True)
    shelf.add(mirrored(1))
    jobs.update_watched(index)
    take_steps(index, 1)
    assert (jobs.get(index, job.id).state, jobs.get(index, job.id).waiting) == ("done", 1)
    with ThreadPoolExecutor() as pool:
        written = pool.submit(outcomes, index, job)
        finish_jobs(index)
        assert [keep for _, keep in written.result()] == ["true", "false", "false"]
    assert review.accept(index, job.id, best).groups[0].accepted


def test_a_rerun_keeps_the_watch_until_it_is_turned_off(index, shelf):
    shelf.add(original(1))
    run_job(index, watch=True)
    assert run_job(index).watch
    job = run_job(index, watch=False)
    shelf.add(smaller(1))
    assert (job.watch, jobs.get(index, job.id).waiting, findings(index)) == (False, 0, [])


@pytest.mark.parametrize("large", [False, True])
def test_a_watch_finds_what_a_fresh_run_finds_and_a_reader_misses_nothing(index, shelf, monkeypatch, large):
    if large:
        monkeypatch.setattr(searches, "_SEARCHES_FOR_AN_IMAGE", 0)
        monkeypatch.setattr(neighbors, "MOST_IN_MEMORY", 0)
    shuffled = random.Random(large)
    files = [version(seed) for seed in range(1, 5) for version in (original, smaller, mirrored)]
    shuffled.shuffle(files)
    shelf.add(files.pop())
    job = run_job(index, watch=True)
    since, seen = listed(index, job).since, set()

    def read_one():
        nonlocal since
        page = listed(index, job, since=since, limit=1)
        seen.update(image.id for group in page.groups for image in group.images)
        since = page.since
        return page.groups

    while files:
        for _ in range(min(len(files), shuffled.randint(2, 5))):
            shelf.add(files.pop())
        update(index, job)
        read_one()
    while read_one():
        pass
    watched = found(index, job)
    jobs.forget(index, job.id)
    assert watched == found(index, run_job(index))
    assert (len(watched), len(seen)) == (4, 12)
