import pytest
from tests.support.duplicates import found, listed, mirrored, original, outcomes, smaller, table, written
from tests.support.jobs import finish_jobs, take_steps
from tests.support.shelf import collage, saved

from vitrail.catalog.removal import RemovalRequest, remove
from vitrail.duplicates import comparisons as compared
from vitrail.duplicates import groups, jobs, neighbors, removal
from vitrail.duplicates.models import CopiesRequest, JobRequest
from vitrail.errors import ConflictError, InputError, NotFoundError
from vitrail.search import index_builder
from vitrail.store.duplicates import members as duplicate_members
from vitrail.store.index import keys, segments


@pytest.fixture(params=["in memory", "through the index"])
def either_lookup(request, monkeypatch):
    if request.param == "through the index":
        monkeypatch.setattr(neighbors, "MOST_IN_MEMORY", 0)
        monkeypatch.setattr(index_builder, "LONGEST_TAIL", 3)


@pytest.fixture
def comparisons(monkeypatch):
    """Grows by one with each real comparison of two thumbnails."""
    calls = []
    real = compared.judge
    monkeypatch.setattr(compared, "judge", lambda *pair: calls.append(pair) or real(*pair))
    return calls


def run(index, **fields):
    if not neighbors.MOST_IN_MEMORY:
        finish_jobs(index)
        with index.database.transaction() as cursor:
            assert segments.layout(cursor, keys.active(cursor).copy).files
    job = jobs.start(index, JobRequest(**fields))
    finish_jobs(index)
    job = jobs.get(index, job.id)
    assert job.state == "done", job
    return job


def test_each_level_finds_its_copies_with_the_best_first(index, shelf, either_lookup):
    small, mirror, best, *_ = map(shelf.add, [smaller(1), mirrored(1), original(1), original(2), original(3)])
    assert found(index, run(index, level="fast")) == [[best, small]]
    job = run(index)
    assert found(index, job) == [[best, mirror, small]]
    assert (job.images, job.new, job.groups, job.copies) == (5, 5, 1, 2)


def test_groups_do_not_chain(index, shelf):
    wide = collage(4, (480, 200))
    strips = [wide.crop((0, 0, 240, 200)), wide.crop((120, 0, 350, 200)), wide.crop((250, 0, 470, 200))]
    left, middle, right = (shelf.add(saved(strip, quality=92)) for strip in strips)
    job = run(index)
    assert shelf.sql("SELECT low, high FROM duplicate_pairs WHERE duplicate IS NOT NULL ORDER BY 1") == [
        (left, middle),
        (middle, right),
    ]
    # Any strip may be the best, but only the middle one can have both others in its group.
    assert found(index, job) in ([[left, middle]], [[middle, left, right]], [[right, middle]])
    assert job.copies == 0


def test_one_file_at_two_urls_is_a_group_but_a_url_listed_twice_is_not(index, shelf):
    twice, repeated = shelf.add(original(1)), shelf.add(original(2))
    shelf.hold([twice], url="http://mirror.example/1.jpg")
    shelf.hold([repeated])
    shelf.sql("UPDATE list_rows SET url_digest = md5(url)::uuid")
    job = run(index, level="fast")
    (group,) = listed(index, job).groups
    assert (group.id, len(group.images[0].urls), job.copies) == (twice, 2, 1)
    assert outcomes(index, job) == [("best", "true")] * 2 + [("duplicate", "false")] * 2


def test_a_rerun_checks_only_what_is_new(index, shelf, comparisons):
    early = shelf.add(original(1), collection="elsewhere")
    mirror, *_ = map(shelf.add, [mirrored(1), original(2), smaller(2), original(3)])
    first = run(index)
    comparisons.clear()
    again = run(index)
    assert (again.id, again.new, again.groups, comparisons) == (first.id, 0, 1, [])

    shelf.hold([early])
    job = run(index)
    assert job.new == 1
    assert [early, mirror] in found(index, job)


def test_a_better_version_takes_over_its_group(index, shelf):
    second, third = map(shelf.add, [smaller(1), smaller(1, 240)])
    run(index, level="fast")
    best = shelf.add(original(1))
    assert found(index, run(index, level="fast")) == [[best, second, third]]


@pytest.mark.parametrize("other_side", ["searches too", "is only searched"])
def test_leaks_between_two_collections(index, shelf, either_lookup, other_side, monkeypatch):
    trained = [shelf.add(original(seed), collection="train") for seed in range(1, 5)]
    for content in [smaller(4), *(saved(collage(seed)) for seed in range(20, 32))]:
        shelf.add(content, collection="train")
    if other_side == "is only searched":
        monkeypatch.setattr(duplicate_members, "_SMALL_OTHER_SIDE", 0)
    tested = [
        shelf.add(content, collection="test")
        for content in (mirrored(1), original(2), original(7), smaller(7))
    ]

    job = run(index, collection="test", against="train")
    assert found(index, job) == [[trained[0], tested[0]], [trained[1]]]
    assert (job.copies, job.new) == (2, 4 if other_side == "is only searched" else 20)
    assert outcomes(index, job) == [("leaked", "false")] * 2 + [("best", "true"), ("duplicate", "false")]
    assert [(line["collection"], line["keep"]) for line in table([written(index, job, what="groups")])] == [
        ("train", "true"),
        ("test", "false"),
    ] * 2

    late = shelf.add(mirrored(7), collection="train")
    job = run(index, collection="test", against="train")
    assert job.new == 1
    assert {late, *tested[2:]} in map(set, found(index, job))

    removal.remove_copies(index, job.id, trained[1], CopiesRequest())
    assert shelf.sql("SELECT collection_id FROM list_rows WHERE image_id = %s", trained[1]) == [
        (shelf.crawl("train")[1],)
    ]
    assert len(found(index, job)) == 2


def test_placeholders_cost_one_comparison_each(index, shelf, comparisons, either_lookup):
    placeholder = saved(collage(5, (120, 90)))
    for number in range(110):
        shelf.add(placeholder + bytes(number))
    job = run(index)
    (group,) = listed(index, job).groups
    assert (group.size, len(group.images), len(comparisons)) == (110, groups.IMAGES_SHOWN, 109)
    assert len(table([written(index, job, what="groups")])) == 110
    assert removal.remove_copies(index, job.id, group.id, CopiesRequest()).urls == 109
    assert shelf.sql("SELECT id FROM images") == [(group.id,)]


def test_a_job_gets_there_in_the_shortest_of_slices(index, shelf):
    ids = [shelf.add(content) for content in (original(1), mirrored(1), smaller(1), smaller(1, 240))]
    job = jobs.start(index, JobRequest())
    take_steps(index, 30)
    assert jobs.get(index, job.id).state == "done"
    assert found(index, job) == [ids]


def test_a_paused_job_waits_and_gives_no_file(index, shelf):
    shelf.add(original(1))
    job = jobs.pause(index, jobs.start(index, JobRequest()).id)
    finish_jobs(index)
    assert jobs.get(index, job.id).state == "paused"
    with pytest.raises(ConflictError):
        written(index, job)
    assert run(index).id == job.id


def test_groups_come_in_pages(index, shelf):
    best = [[shelf.add(original(seed)), shelf.add(smaller(seed))][0] for seed in range(3)]
    job = run(index, level="fast")
    first = listed(index, job, limit=2)
    second = listed(index, job, limit=2, cursor=first.next)
    assert ([group.id for group in first.groups + second.groups], second.next) == (best, None)


def test_a_job_goes_with_either_collection(index, shelf):
    shelf.add(original(1), collection="a")
    shelf.add(smaller(1), collection="b")
    job = run(index, collection="a", against="b")
    remove(index, RemovalRequest(collection="b"))
    with pytest.raises(NotFoundError):
        jobs.get(index, job.id)
    assert (
        shelf.sql("SELECT job_id FROM duplicate_members UNION ALL SELECT job_id FROM duplicate_pairs") == []
    )


def test_requests_that_make_no_sense_are_refused(index, shelf):
    shelf.crawl("a")
    with pytest.raises(InputError):
        run(index, collection="a", against="a")
    with pytest.raises(NotFoundError):
        run(index, collection="a", against="b")
    assert run(index, collection="a").groups == 0
