"""One PostgreSQL and one Redis for the whole run, started by the code that `vitrail up` uses."""

import itertools
from contextlib import closing, contextmanager

import psycopg2
import pytest
import redis

from vitrail.settings import Settings
from vitrail_cli.stack.broker import Redis
from vitrail_cli.stack.child import wait_until_ready
from vitrail_cli.stack.data_folder import DataFolder
from vitrail_cli.stack.postgres import Postgres
from vitrail_cli.stack.programs import installed_programs

_database_numbers = itertools.count()


def execute(url, statement):
    """Run one statement outside a transaction, and return its rows if it has any."""
    with closing(psycopg2.connect(url)) as connection:
        connection.autocommit = True
        with connection.cursor() as cursor:
            cursor.execute(statement)
            return cursor.fetchall() if cursor.description else None


@contextmanager
def _running(server):
    server.start()
    try:
        wait_until_ready([server])
        yield server
    finally:
        server.stop()


@contextmanager
def new_database(postgres, template="template0"):
    name = f"test_{next(_database_numbers)}"
    execute(postgres.url(), f"CREATE DATABASE {name} TEMPLATE {template}")
    yield name
    execute(postgres.url(), f"DROP DATABASE {name} WITH (FORCE)")


@contextmanager
def _opened(url):
    from vitrail.store.db.database import Database

    database = Database(url)
    yield database
    database.close()


@pytest.fixture(scope="session")
def servers_folder(tmp_path_factory):
    data = DataFolder(tmp_path_factory.mktemp("servers"))
    with data.locked():
        yield data


@pytest.fixture(scope="session")
def postgres(servers_folder):
    throwaway = {"fsync": "off", "shared_buffers": "128MB"}
    with _running(Postgres(installed_programs(), servers_folder, throwaway)) as server:
        yield server


@pytest.fixture(scope="session")
def redis_server(servers_folder):
    with _running(Redis(installed_programs(), servers_folder)) as server:
        yield server


@pytest.fixture(scope="session")
def template_database(postgres):
    from vitrail.store.db.migrations import migrate

    with new_database(postgres) as name:
        with _opened(postgres.url(name)) as database:
            migrate(database)
        yield name


@pytest.fixture
def empty_database_url(postgres):
    """A database of this test's own, with no schema."""
    with new_database(postgres) as name:
        yield postgres.url(name)


@pytest.fixture
def database_url(postgres, template_database):
    """A migrated database of this test's own."""
    with new_database(postgres, template_database) as name:
        yield postgres.url(name)


@pytest.fixture
def database(database_url):
    with _opened(database_url) as database:
        yield database


@pytest.fixture
def broker_url(redis_server):
    """An empty Redis, in Celery's form: redis+socket://PATH."""
    with redis.Redis(unix_socket_path=str(redis_server.socket)) as connection:
        connection.flushall()
    return redis_server.url()


@pytest.fixture
def settings(database_url, broker_url):
    """Settings for this test's servers, allowed to fetch from loopback."""
    return Settings(database_url=database_url, broker_url=broker_url, allow_private="127.0.0.0/8")
