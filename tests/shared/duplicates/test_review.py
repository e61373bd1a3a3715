import io
from contextlib import closing

import pytest
from tests.support.duplicates import (
    captioned,
    found,
    listed,
    original,
    outcomes,
    run_job,
    smaller,
    table,
    written,
)
from tests.support.jobs import finish_jobs

from vitrail.catalog.models import CollectionRequest, Paging
from vitrail.catalog.removal import RemovalRequest, remove
from vitrail.context import Context
from vitrail.duplicates import jobs, regrouping, removal, review, scratch
from vitrail.duplicates.models import CopiesRequest, ImageChoice, KeepRequest, ScratchRequest, VariantOption
from vitrail.errors import ConflictError, NotFoundError
from vitrail.settings import Settings
from vitrail.store.db.backups import restore_backup, write_backup


def kept(index, job, **options):
    return [keep == "true" for _, keep in outcomes(index, job, **options)]


@pytest.fixture
def three(shelf):
    return [shelf.add(content) for content in (original(1), smaller(1), smaller(1, 240))]


def test_the_chosen_image_replaces_its_copies_in_every_job_of_the_collection(index, shelf, three):
    best, second, third = three
    shelf.hold(three, collection="archive")
    job, fast, archive = run_job(index), run_job(index, level="fast"), run_job(index, collection="archive")
    answer = review.keep(index, job.id, best, KeepRequest(image=second))
    assert [group.id for group in answer.groups] == [second]
    assert kept(index, job) == kept(index, fast) == kept(index, run_job(index)) == [False, True, False]
    assert kept(index, archive) == [True, False, False]
    lines = table([written(index, job, what="groups")])
    assert [(line["keep"], line["review"]) for line in lines] == [("true", "kept")] + [("false", "")] * 2

    latest = review.keep(index, job.id, second, KeepRequest(image=third)).decision
    assert kept(index, job) == [False, False, True]
    review.undo(index, job.id, latest.id)
    assert review.list_decisions(index, job.id, Paging()).decisions == [answer.decision]
    removal.remove_copies(index, job.id, second, CopiesRequest())
    assert found(index, archive) == [three]
    assert outcomes(index, job) == [("unique", "true")]


def test_a_chosen_variant_is_the_one_that_stays_when_variants_are_dropped(index, shelf):
    best, marked = shelf.add(original(1)), shelf.add(captioned(1))
    job = run_job(index)
    review.keep(index, job.id, best, KeepRequest(image=marked))
    assert (kept(index, job), kept(index, job, drop_variants=True)) == ([True, True], [False, True])


def test_one_of_a_files_urls_can_be_chosen(index, shelf):
    image = shelf.add(original(1))
    shelf.hold([image], url="http://mirror.example/1.jpg")
    job = run_job(index, level="fast")
    review.keep(index, job.id, image, KeepRequest(image=image, url="http://mirror.example/1.jpg"))
    assert kept(index, job) == [False, True]
    with pytest.raises(ConflictError, match="same file"):
        review.not_duplicate(index, job.id, image, ImageChoice(image=image))


def test_not_a_duplicate_outlasts_the_job_and_a_restore(index, three, empty_database_url):
    job = run_job(index, level="fast")
    review.not_duplicate(index, job.id, three[0], ImageChoice(image=three[1]))
    assert (kept(index, job), jobs.get(index, job.id).copies) == ([True, True, False], 1)
    jobs.forget(index, job.id)

    backup, restored = io.BytesIO(), Context(Settings(database_url=empty_database_url))
    write_backup(index.database, backup, lambda *_: None)
    with closing(restored.database):
        restore_backup(restored.database, backup, lambda *_: None)
        rows = table([written(restored, run_job(restored))])
    assert [(row["outcome"], row["review"]) for row in rows] == [
        ("best", ""),
        ("unique", "not_duplicate"),
        ("duplicate", ""),
    ]


def test_a_leak_can_be_cleared_but_not_kept(index, shelf):
    trained, tested = shelf.add(original(1), collection="train"), shelf.add(smaller(1))
    job = run_job(index, against="train", level="fast")
    with pytest.raises(ConflictError, match="not a duplicate"):
        review.keep(index, job.id, trained, KeepRequest(image=tested))
    assert review.not_duplicate(index, job.id, trained, ImageChoice(image=tested)).groups == []
    assert outcomes(index, run_job(index, against="train", level="fast")) == [("unique", "true")]


def test_an_accepted_group_needs_a_new_look_when_it_grows(index, shelf):
    first, second = ([shelf.add(original(seed)), shelf.add(smaller(seed))] for seed in (1, 2))
    job = run_job(index, level="fast")
    for best, _ in (first, second):
        review.accept(index, job.id, best)
    assert jobs.get(index, job.id).accepted == 2
    second.append(shelf.add(smaller(2, 240)))
    job = run_job(index, level="fast")
    assert (found(index, job, accepted=True), found(index, job, accepted=False)) == ([first], [second])
    assert removal.remove_accepted(index, job.id, VariantOption()).urls == 1
    assert found(index, job) == [second]


@pytest.mark.parametrize("size", [3, 12])
@pytest.mark.parametrize("how", ["from the group", "held elsewhere", "from the catalog"])
def test_the_survivors_of_a_best_image_get_a_verdict_at_once(index, shelf, how, size):
    best, *rest = (shelf.add(smaller(1, 400 - 8 * step)) for step in range(size))
    if how == "held elsewhere":
        shelf.hold([best], collection="elsewhere")
    job = run_job(index, level="fast")
    if how == "from the catalog":
        remove(index, RemovalRequest(image=best))
    else:
        assert (
            "not a duplicate" in removal.remove_copies(index, job.id, best, CopiesRequest(image=best)).summary
        )
    assert outcomes(index, job) == [("best", "true")] + [("duplicate", "false")] * (size - 2)
    assert jobs.get(index, job.id).copies == size - 2
    with pytest.raises(NotFoundError):
        removal.remove_copies(index, job.id, best, CopiesRequest())
    assert found(index, run_job(index, level="fast")) == [rest]


def test_too_many_changes_for_one_request_are_left_to_the_workers(index, three, monkeypatch):
    job = run_job(index, level="fast")
    remove(index, RemovalRequest(image=three[0]))
    monkeypatch.setattr(regrouping, "_SECONDS_IN_A_REQUEST", -1)
    with pytest.raises(ConflictError, match="has not finished"):
        outcomes(index, job)
    assert listed(index, job).groups == []
    finish_jobs(index)
    assert kept(index, job) == [True, False]


def test_scratch_collections_share_decisions_and_expire_unless_kept(index, shelf, three):
    def check(keep):
        name = scratch.create(index, ScratchRequest(keep=keep)).name
        shelf.hold(three, collection=f"for {name}")
        crawl, _ = shelf.crawl(f"for {name}")
        for where, column in (("crawls", "id"), ("list_rows", "crawl_id")):
            shelf.sql(
                f"""UPDATE {where} SET collection_id = (SELECT id FROM collections WHERE name = %s)
                    WHERE {column} = %s""",
                name,
                crawl,
            )
        return run_job(index, collection=name, level="fast")

    first = check(keep=True)
    review.keep(index, first.id, three[0], KeepRequest(image=three[1]))
    second = check(keep=False)
    assert kept(index, second) == [False, True, False]

    expire = "UPDATE scratch_collections SET expires_at = expires_at - interval '1 hour'"
    shelf.sql(expire)
    scratch.renew(index, CollectionRequest(name=second.collection))
    scratch.delete_expired(index)
    assert len(jobs.list_jobs(index, Paging()).jobs) == 2
    shelf.sql(expire)
    scratch.delete_expired(index)
    assert shelf.sql("SELECT name FROM collections WHERE name LIKE 'dedupe-%'") == [(first.collection,)]
