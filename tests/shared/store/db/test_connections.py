import io
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from urllib.parse import quote

import pytest
from tests.fixtures.record import FOLDER
from tests.support.servers import execute
from tests.support.stack import wait_for

from vitrail.errors import BusyError, UnavailableError
from vitrail.store.db import migrations, pool
from vitrail.store.db.backups import restore_backup, write_backup
from vitrail.store.db.connecting import split_options
from vitrail.store.db.database import Database


def opened(url, options=None, **keywords):
    return closing(Database(f"{url}&options={quote(options)}" if options else url, **keywords))


def value(database, query):
    with database.transaction() as cursor:
        cursor.execute(query)
        return cursor.fetchone()[0]


def schemas_with_tables(url):
    return {name for (name,) in execute(url, "SELECT schemaname FROM pg_tables WHERE tablename = 'images'")}


def test_options_are_read_as_libpq_reads_them():
    given = r"-c search_path=a,\ b -cwork_mem=1MB --lock-timeout=2s endpoint=x -c idle_session_timeout=9"
    settings, rest = split_options(given)
    assert settings == {"search_path": "a, b", "work_mem": "1MB", "lock_timeout": "2s"}
    assert rest == "endpoint=x -c idle_session_timeout=9"


def test_the_parameters_of_the_url_outrank_ours(empty_database_url):
    url = f"{empty_database_url}&application_name=shop&connect_timeout=42"
    options = "-c idle_in_transaction_session_timeout=1min -c default_transaction_read_only=on"
    with opened(url, options) as database:
        names = ["application_name", "idle_in_transaction_session_timeout", "transaction_read_only", "jit"]
        assert [value(database, f"SHOW {name}") for name in names] == ["shop", "1min", "on", "off"]
        with database.transaction() as cursor:
            assert cursor.connection.info.dsn_parameters["connect_timeout"] == "42"


@pytest.mark.parametrize("option", ["no_such_thing=1", "work_mem=much", "max_connections=5"])
def test_a_wrong_option_is_named(empty_database_url, option):
    with (
        opened(empty_database_url, f"-c {option}") as database,
        pytest.raises(UnavailableError, match=f"VITRAIL_DATABASE_URL.*{option.partition('=')[0]}"),
    ):
        value(database, "SELECT 1")


@pytest.mark.parametrize(("path", "schema"), [("Own,public", "own"), ('"My-own"', "My-own")])
def test_an_index_in_its_own_schema_lives_beside_one_in_public(database_url, path, schema):
    backup = io.BytesIO()
    with (
        opened(database_url, f"-c search_path={path}") as own,
        opened(database_url, "-c search_path=copy") as copy,
        (FOLDER / "release-0.1.0.zip").open("rb") as released,
    ):
        with pytest.raises(UnavailableError, match="vitrail migrate"):
            migrations.require_current(own)
        images = restore_backup(own, released, lambda *_: None).rows["images"]
        write_backup(own, backup, lambda *_: None)
        migrations.migrate(copy)
        restore_backup(copy, backup, lambda *_: None)

    assert schemas_with_tables(database_url) == {"public", schema, "copy"}
    counts = [
        execute(database_url, f'SELECT count(*) FROM "{one}".images') for one in ("public", schema, "copy")
    ]
    assert counts == [[(0,)], [(images,)], [(images,)]]


def test_an_index_that_the_first_release_put_into_public_is_not_hidden(empty_database_url):
    with opened(empty_database_url) as database, database.transaction() as cursor:
        migrations.apply(cursor, [1, 2, 3, 4, 5, 8])
        cursor.execute("COMMENT ON TABLE list_rows IS NULL")

    with (
        opened(empty_database_url, "-c search_path=own,public") as database,
        pytest.raises(UnavailableError, match="put its index in public"),
    ):
        migrations.migrate(database)


def test_a_schema_that_cannot_be_made_is_not_passed_over(empty_database_url):
    execute(empty_database_url, "CREATE ROLE tenant LOGIN; GRANT ALL ON SCHEMA public TO tenant")
    url = empty_database_url.replace("//vitrail@", "//tenant@")
    with (
        opened(url, "-c search_path=own,public") as database,
        pytest.raises(UnavailableError, match='may not create the schema "own"'),
    ):
        migrations.migrate(database)


def test_many_threads_share_the_connections_of_a_web_process(empty_database_url):
    with opened(empty_database_url) as database, ThreadPoolExecutor(32) as threads:
        used = set(
            threads.map(lambda _: value(database, "SELECT pg_backend_pid(), pg_sleep(0.005)"), range(200))
        )
    assert len(used) == pool.WEB_PROCESS.connections


def test_holders_that_ask_again_do_not_deadlock_and_others_are_refused_in_time(
    empty_database_url, monkeypatch
):
    monkeypatch.setattr(pool, "WAIT_SECONDS", 0.1)
    holders = pool.WEB_PROCESS.connections
    together = threading.Barrier(holders + 1, timeout=30)

    def nest(database):
        with database.transaction():
            together.wait()
            together.wait()
            return value(database, "SELECT 1")

    with opened(empty_database_url) as database, ThreadPoolExecutor(holders) as threads:
        answers = threads.map(nest, [database] * holders)
        together.wait()
        with pytest.raises(BusyError):
            value(database, "SELECT 1")
        together.wait()
        assert list(answers) == [1] * holders


def test_a_slow_query_keeps_no_thread_of_a_worker_from_a_connection(empty_database_url):
    others = "SELECT count(*) - 1 FROM pg_stat_activity WHERE datname = current_database()"
    with opened(empty_database_url, pool=pool.WORKER_MAIN) as database, ThreadPoolExecutor(1) as thread:
        with database.transaction():
            used = {thread.submit(value, database, "SELECT pg_backend_pid()").result(30) for _ in range(5)}
        assert len(used) == 1
        wait_for(lambda: execute(empty_database_url, others) == [(1,)])
