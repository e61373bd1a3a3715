from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg2.errors
import pytest
from tests.support.servers import execute

from vitrail.errors import UnavailableError
from vitrail.store.db.database import Database
from vitrail.store.db.migrations import apply, migrate, require_current


@pytest.fixture
def blank(empty_database_url):
    with closing(Database(empty_database_url)) as database:
        yield database


def test_migrations_started_together_run_once(blank):
    with pytest.raises(UnavailableError, match="vitrail migrate"):
        require_current(blank)

    with ThreadPoolExecutor(4) as threads:
        *others, first = sorted(threads.map(migrate, [blank] * 4))

    assert first > 0
    assert others == [0, 0, 0]
    require_current(blank)


def test_a_failed_migration_leaves_nothing_behind(blank, empty_database_url):
    execute(empty_database_url, "CREATE TABLE robots (in_the_way integer)")

    with pytest.raises(psycopg2.errors.DuplicateTable):
        migrate(blank)

    assert execute(empty_database_url, "SELECT tablename FROM pg_tables WHERE schemaname = 'public'") == [
        ("robots",)
    ]


def test_a_sync_that_was_about_to_complete_gets_its_job(blank, empty_database_url):
    with blank.transaction() as cursor:
        apply(cursor, [1, 2, 3, 4, 5, 8])
        cursor.execute(
            """INSERT INTO collections (name) VALUES ('shop');
               INSERT INTO crawls (collection_id, name, state, pages, refresh, sync, confirm_removal, removed)
               VALUES (1, 'a', 'done', false, false, true, false, 7),
                   (1, 'b', 'running', false, false, true, false, NULL)"""
        )

    migrate(blank)

    syncs = execute(empty_database_url, "SELECT crawl_id, state, removed FROM syncs ORDER BY 1")
    assert syncs == [(1, "done", 7), (2, "fetching", None)]
    assert execute(empty_database_url, "SELECT subject FROM jobs WHERE kind = 'sync'") == [(2,)]


@pytest.mark.parametrize("action", [migrate, require_current])
def test_an_older_program_refuses_a_newer_schema(database, database_url, action):
    execute(database_url, "INSERT INTO migrations (version) VALUES (999)")

    with pytest.raises(UnavailableError, match="newer Vitrail"):
        action(database)
