import io
from contextlib import closing

import pytest
from tests.fixtures.record import FOLDER
from tests.support.servers import execute, new_database

from vitrail.store.db import migrations
from vitrail.store.db.backups import TRANSIENT, restore_backup, write_backup
from vitrail.store.db.database import Database


def backup_of(url):
    file = io.BytesIO()
    with closing(Database(url)) as database:
        return file, write_backup(database, file, lambda *_: None)


def restore(url, file):
    with closing(Database(url)) as database:
        restore_backup(database, file, lambda *_: None)


def tables_of(url):
    return {name for (name,) in execute(url, "SELECT tablename FROM pg_tables WHERE schemaname = 'public'")}


def contents(url):
    return {
        name: sorted(execute(url, f"SELECT t::text FROM {name} t")) for name in tables_of(url) - TRANSIENT
    }


@pytest.fixture
def filled_url(empty_database_url):
    with (FOLDER / "release-0.1.0.zip").open("rb") as file:
        restore(empty_database_url, file)
    return empty_database_url


@pytest.fixture
def other_url(postgres):
    with new_database(postgres) as name:
        yield postgres.url(name)


def test_every_table_is_in_a_backup_or_named_as_transient(database_url):
    _, manifest = backup_of(database_url)

    assert manifest.rows.keys() == tables_of(database_url) - TRANSIENT
    assert tables_of(database_url) >= TRANSIENT


def test_a_table_is_found_however_a_step_made_or_renamed_it(database, database_url, tmp_path, monkeypatch):
    step = tmp_path / "step.sql"
    step.write_text("create table if not exists notes (text text); ALTER TABLE robots RENAME TO rules")
    monkeypatch.setitem(migrations._STEPS, 999, step)
    migrations.migrate(database)

    assert {"notes", "rules"} <= backup_of(database_url)[1].rows.keys()


def test_a_restored_index_equals_the_original_in_every_table(filled_url, other_url):
    restore(other_url, backup_of(filled_url)[0])

    assert contents(other_url) == contents(filled_url)
    assert execute(other_url, "SELECT sum(images), sum(examples) FROM classes") == [(9, 9)]
    execute(other_url, "DELETE FROM class_members")
    assert execute(other_url, "SELECT sum(images), sum(examples) FROM classes") == [(0, 0)]


def test_a_restore_brings_back_every_index_and_constraint(filled_url, database_url):
    definitions = """SELECT indexdef FROM pg_indexes WHERE schemaname = 'public' UNION ALL
                     SELECT conname || pg_get_constraintdef(oid) FROM pg_constraint ORDER BY 1"""
    assert execute(filled_url, definitions) == execute(database_url, definitions)


def test_another_programs_tables_are_neither_read_nor_written(filled_url, database_url):
    for url in (filled_url, database_url):
        execute(url, f"CREATE TABLE orders AS SELECT {int(url == filled_url)} AS id")
    file, manifest = backup_of(filled_url)

    restore(database_url, file)

    assert "orders" not in manifest.rows
    assert execute(database_url, "TABLE orders") == [(0,)]


def test_an_index_of_the_first_release_backs_up_before_its_upgrade_and_doubled_counts_heal(
    empty_database_url, other_url
):
    with closing(Database(empty_database_url)) as database, database.transaction() as cursor:
        migrations.apply(cursor, [1, 2, 3, 4, 5, 8])
        for table in migrations.tables(cursor):
            cursor.execute(f"COMMENT ON TABLE {table} IS NULL")
        cursor.execute(
            """INSERT INTO collections (name) VALUES ('shop');
               INSERT INTO images VALUES (DEFAULT, '', now(), 1, 1, 1, 'png', 1, 1, 1, 1, 1, 1, 1);
               INSERT INTO classes (collection_id, name, kind) VALUES (1, 'cats', 'taught');
               INSERT INTO class_members VALUES (1, 1, 100, now());
               UPDATE classes SET images = 2, examples = 2"""
        )

    restore(other_url, backup_of(empty_database_url)[0])
    with closing(Database(empty_database_url)) as database:
        migrations.migrate(database)

    for url in (empty_database_url, other_url):
        assert execute(url, "SELECT images, examples FROM classes") == [(1, 1)]
        assert backup_of(url)[1].rows.keys() == tables_of(url) - TRANSIENT
