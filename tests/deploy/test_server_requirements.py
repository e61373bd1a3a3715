from contextlib import closing

import pytest
from tests.support.servers import execute, new_database

from vitrail.errors import UnavailableError
from vitrail.store.db import requirements
from vitrail.store.db.database import Database
from vitrail.store.db.migrations import migrate


def migrate_at(url):
    with closing(Database(url)) as database:
        return migrate(database)


@pytest.mark.parametrize("program", requirements.OLDEST)
def test_an_old_version_is_refused_and_nothing_is_made(empty_database_url, monkeypatch, program):
    monkeypatch.setitem(requirements.OLDEST, program, "99")
    with pytest.raises(UnavailableError, match=rf"{program} [0-9.]+ is too old: Vitrail needs 99"):
        migrate_at(empty_database_url)
    assert execute(empty_database_url, "SELECT to_regclass('migrations')") == [(None,)]


def test_versions_are_compared_as_numbers():
    assert requirements.is_too_old("0.7.4", "0.8")
    assert requirements.is_too_old("9.6.24", "15")
    assert not requirements.is_too_old("0.10.0", "0.8")
    assert not requirements.is_too_old("19beta1", "15")


def test_a_database_that_cannot_hold_all_text_is_refused(postgres):
    with (
        new_database(postgres, "template0 ENCODING 'LATIN1' LOCALE_PROVIDER libc LOCALE 'C'") as name,
        pytest.raises(UnavailableError, match="encoding is LATIN1"),
    ):
        migrate_at(postgres.url(name))


def test_an_ordinary_user_is_told_each_step_until_it_works(postgres):
    execute(postgres.url(), "CREATE ROLE ordinary LOGIN")
    with new_database(postgres) as name:
        url = postgres.url(name).replace("//vitrail@", "//ordinary@")
        for complaint, remedy in [
            ("CREATE EXTENSION vector", "CREATE SCHEMA extras; CREATE EXTENSION vector SCHEMA extras"),
            ("search_path", "ALTER EXTENSION vector SET SCHEMA public"),
            ("may not create tables", f"ALTER DATABASE {name} OWNER TO ordinary"),
        ]:
            with pytest.raises(UnavailableError, match=complaint):
                migrate_at(url)
            execute(postgres.url(name), remedy)
        assert migrate_at(url) > 0
