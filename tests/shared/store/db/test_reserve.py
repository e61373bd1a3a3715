"""The reserve without a small disk: the room is reported, as it is to a process on another machine."""

import io
import re
from contextlib import closing

import pytest
from tests.fixtures.record import FOLDER
from tests.support.hosts import jpeg
from tests.support.servers import execute

from vitrail import disk
from vitrail.catalog.removal import RemovalRequest, remove
from vitrail.context import Context
from vitrail.crawls import control, local_files, submit
from vitrail.crawls.models import CrawlOptions, LocalFile
from vitrail.errors import BusyError, NotFoundError, UnavailableError
from vitrail.search import queries, queries_in_memory
from vitrail.search.actions import search
from vitrail.search.models import SearchRequest
from vitrail.settings import Settings
from vitrail.store.crawl import sessions
from vitrail.store.db import migrations, reserve
from vitrail.store.db.backups import restore_backup, write_backup
from vitrail.store.db.database import Database
from vitrail_web.app import create_app

MIB = 2**20


@pytest.fixture
def context(settings):
    context = Context(settings)
    with closing(context.database):
        yield context


def report(database, room):
    with database.transaction() as cursor:
        reserve.report(cursor, room)


def restore_release(database):
    with (FOLDER / "release-0.1.0.zip").open("rb") as file:
        return restore_backup(database, file, lambda *_: None)


def test_every_table_refuses_rows_even_one_that_a_later_step_makes(database, tmp_path, monkeypatch):
    (tmp_path / "step.sql").write_text("CREATE TABLE notes (text text); INSERT INTO notes VALUES ('a')")
    monkeypatch.setitem(migrations._STEPS, 999, tmp_path / "step.sql")
    report(database, 0)
    migrations.migrate(database)
    with database.transaction() as cursor:
        tables = set(migrations.all_tables(cursor))
    assert "notes" in tables

    for table in tables - reserve.BOOKKEEPING:
        with pytest.raises(UnavailableError, match="is full"), database.transaction() as cursor:
            cursor.copy_expert(f"COPY {table} FROM STDIN", io.BytesIO())
    report(database, 1)
    with database.transaction() as cursor:
        cursor.execute("INSERT INTO notes VALUES ('b')")


def test_searching_backing_up_and_deleting_need_no_room_and_no_redis(empty_database_url):
    context = Context(Settings(database_url=empty_database_url, broker_url="redis+socket:///no/redis"))
    with closing(context.database) as database:
        images = restore_release(database).rows["images"]
        report(database, -MIB)
        for mode in ("similar", "coefficients"):
            answer = search(context, SearchRequest(image=jpeg(1), mode=mode))
            assert (bool(answer.results), answer.query) == (True, None)
        assert write_backup(database, io.BytesIO(), lambda *_: None).rows["images"] == images
        for (name,) in execute(empty_database_url, "SELECT name FROM collections"):
            remove(context, RemovalRequest(collection=name))
    assert execute(empty_database_url, "SELECT count(*) FROM images") == [(0,)]


def test_pages_and_reading_requests_are_answered_at_the_reserve(empty_database_url, broker_url):
    app = create_app(Settings(database_url=empty_database_url, broker_url=broker_url))
    with closing(app.extensions["vitrail"].database) as database:
        restore_release(database)
        report(database, 0)
        [(image,)] = execute(empty_database_url, "SELECT min(id) FROM images")
        statuses = {}
        for rule in app.url_map.iter_rules():
            if "GET" in rule.methods and rule.rule != "/healthz":
                path = re.sub("<.*?>", "1", re.sub("<[^>]*image_id>", str(image), rule.rule))
                for query in ("", "?collection=shop", f"?id={image}", f"?id={image}&mode=copies"):
                    with app.test_client().get(path + query) as answer:
                        statuses[path + query] = answer.status_code
    refused = [path for path, status in statuses.items() if status >= 500]
    assert [path for path in refused if "/classes" not in path] == []  # Those store a ranking first.
    assert statuses["/classes/table?collection=shop"] == 503
    assert statuses[f"/search?id={image}&mode=copies"] == statuses["/api/v1/export"] == 200


def test_work_can_be_paused_handed_back_and_cancelled_at_the_reserve(context, database_url):
    crawl = submit.open_crawl(context, CrawlOptions(), "list")
    submit.add_list(context, crawl, submit.read_urls(["http://127.0.0.1:1/a.jpg"]), "list", None)
    with context.database.transaction() as cursor:
        session = sessions.start(cursor, "worker", 60)
        cursor.execute("UPDATE queue SET session_id = %s", [session])
    report(context.database, 0)

    with context.database.transaction() as cursor:
        sessions.close(cursor, session)

    assert execute(database_url, "SELECT session_id, suspect FROM queue") == [(None, False)]
    states = [change(context, crawl).state for change in (control.pause, control.resume, control.cancel)]
    assert states == ["paused", "running", "cancelled"]


def test_queries_take_a_part_of_the_room_and_then_a_bounded_part_of_redis(context, database_url, monkeypatch):
    monkeypatch.setattr(queries_in_memory, "TOTAL_BYTES", 2 * MIB)
    report(context.database, 4 * MIB)
    contents = [bytes([number]) * MIB for number in range(5)]

    first, *lost, fourth, fifth = (queries.keep_content(context, content).query for content in contents)

    assert execute(database_url, "SELECT token FROM queries") == [(first,)]
    kept = [queries.kept_content(context, token) for token in (first, fourth, fifth)]
    assert kept == [contents[0], *contents[3:]]
    for token in lost:
        with pytest.raises(NotFoundError):
            queries.check_kept(context, token)


def test_files_wait_for_the_workers_or_are_refused_before_they_take_the_room(context):
    crawl = submit.open_crawl(context, CrawlOptions(), "files")

    def add(name, size):
        local_files.add_files(
            context, crawl, [LocalFile(url=f"file:///{name}", fingerprint="1")], {0: bytes(size)}
        )

    report(context.database, 5 * MIB)
    with pytest.raises(UnavailableError, match="is full"):
        add("large", 3 * MIB)
    add("first", MIB)
    with pytest.raises(BusyError):
        add("second", MIB)


@pytest.mark.parametrize("chunks", [0, 5])
def test_a_restore_stops_at_the_reserve_and_leaves_nothing(empty_database_url, tmp_path, monkeypatch, chunks):
    answers = iter([False] * chunks)
    monkeypatch.setattr(disk, "is_full", lambda _: next(answers, True))
    with closing(Database(empty_database_url, tmp_path)) as database:
        with pytest.raises(UnavailableError, match="does not fit"):
            restore_release(database)
        assert execute(empty_database_url, "SELECT to_regclass('images')") == [(None,)]


def test_the_log_is_recycled_only_when_it_is_large_for_the_room(database, database_url):
    def recycles(room):
        before = execute(database_url, "SELECT redo_lsn FROM pg_control_checkpoint()")
        with database.transaction() as cursor:
            reserve.recycle_log(cursor, room)
        return execute(database_url, "SELECT redo_lsn FROM pg_control_checkpoint()") != before

    execute(database_url, "CHECKPOINT")
    execute(database_url, "SELECT pg_logical_emit_message(true, 'test', repeat('x', 20000000))")
    assert [recycles(room) for room in (1000 * MIB, 0, 0)] == [False, True, False]


def test_a_temporary_file_stops_short_of_the_reserve(monkeypatch):
    with disk.SpooledFile(10) as file:
        file.write(b"in memory, and then on disk")
        file.seek(0)
        assert file.read() == b"in memory, and then on disk"
        monkeypatch.setattr(disk, "reserve_bytes", lambda size: size)
        file.write(b"still in the buffer when the file is closed")
        with pytest.raises(OSError, match="is full"):
            file.write(bytes(MIB))
