import pytest
from tests.support.jobs import finish_jobs, take_steps
from tests.support.shelf import random_keys

from vitrail.jobs import backfill, kinds
from vitrail.store.crawl import sessions
from vitrail.store.jobs import backfills
from vitrail.store.jobs.backfills import Backfill
from vitrail.store.jobs.jobs import Kind


class Sizes:
    """A backfill that stores the size of each thumbnail."""

    def __init__(self, index):
        self.index = index
        self.wanted = Backfill(Kind.REKEY, 99, "NOT EXISTS (SELECT FROM sizes WHERE image_id = images.id)")
        self.meanwhile = lambda ids: None

    def step(self, context, lease, _time_is_up):
        return backfill.step(context, lease, self.wanted, self.compute, self.store, 3)

    def compute(self, thumbnails):
        self.meanwhile(list(thumbnails))
        return {image_id: len(jpeg) for image_id, jpeg in thumbnails.items()}

    def store(self, cursor, sizes):
        cursor.executemany("INSERT INTO sizes VALUES (%s, %s)", sizes.items())

    def pending(self):
        with self.index.database.transaction() as cursor:
            return backfills.pending(cursor, self.wanted)

    def fill(self):
        backfill.schedule(self.index, self.wanted)
        finish_jobs(self.index)
        with self.index.database.transaction() as cursor:
            assert backfills.is_complete(cursor, self.wanted)
            cursor.execute("SELECT image_id FROM sizes ORDER BY 1")
            return [image_id for (image_id,) in cursor]


@pytest.fixture
def sizes(index, shelf, monkeypatch):
    shelf.sql("CREATE TABLE sizes (image_id bigint PRIMARY KEY REFERENCES images, size integer)")
    made = Sizes(index)
    monkeypatch.setitem(kinds.STEPS, Kind.REKEY, made.step)
    return made


def test_each_pass_fills_the_images_that_came_since_the_last(shelf, sizes):
    ids = []
    for seed in range(2):
        ids += shelf.add_keys(random_keys(seed, 7))
        assert sizes.pending() == 7
        assert sizes.fill() == sorted(ids)
        assert sizes.pending() == 0


def test_an_old_image_that_joins_a_chosen_collection_is_filled(shelf, sizes):
    old = shelf.add_keys(random_keys(0, 4), collection="other")
    chosen = shelf.add_keys(random_keys(1, 4), collection="chosen")
    sizes.wanted = sizes.wanted._replace(collections=[shelf.crawl("chosen")[1]])
    assert sizes.fill() == sorted(chosen)
    shelf.hold(old[:1], collection="chosen")
    assert sizes.pending() == 1
    assert sizes.fill() == sorted([old[0], *chosen])
    sizes.wanted = sizes.wanted._replace(collections=None)
    assert sizes.fill() == sorted(old + chosen)


def test_an_image_deleted_during_its_batch_is_left_out(index, shelf, sizes):
    ids = sorted(shelf.add_keys(random_keys(0, 3)))
    sizes.meanwhile = lambda batch: shelf.remove(batch[:1])
    backfill.schedule(index, sizes.wanted)
    finish_jobs(index)
    assert sizes.fill() == ids[1:]


def test_it_pauses_between_batches_while_a_crawl_runs(index, shelf, sizes):
    shelf.add_keys(random_keys(0, 9))
    with index.database.transaction() as cursor:
        sessions.start(cursor, "test", 60)
    sizes.meanwhile = lambda _: shelf.sql("SELECT pg_sleep(0.2)")
    backfill.schedule(index, sizes.wanted)
    take_steps(index, 5)
    assert sizes.pending() == 6
