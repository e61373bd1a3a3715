"""Vitrail behind PgBouncer, with its default settings."""

import io
import shutil
import subprocess
from collections import Counter
from contextlib import ExitStack, closing
from urllib.parse import urlsplit

import psycopg2
import pytest
from psycopg2.extras import NamedTupleCursor
from tests.fixtures.record import FOLDER
from tests.support import duplicates
from tests.support.hosts import jpeg
from tests.support.servers import execute
from tests.support.stack import wait_for

from vitrail.store.db.backups import restore_backup, write_backup
from vitrail.store.db.database import Database
from vitrail_cli.stack.account import run_as, server_user

SETTINGS = """
[databases]
* = host={folder} port=5432 user=vitrail
[pgbouncer]
unix_socket_dir = {folder}
listen_port = 6432
auth_type = any
pool_mode = {mode}
default_pool_size = 3
log_connections = 0
log_disconnections = 0
"""


@pytest.fixture
def pooler(servers_folder, empty_database_url):
    """Call it with a pool mode to get the URL of an empty database, with a schema of its own."""
    program = shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")
    if not program:
        pytest.skip("PgBouncer is not installed")
    folder = servers_folder.sockets
    with ExitStack() as running:

        def start(mode):
            (folder / "pgbouncer.ini").write_text(SETTINGS.format(folder=folder, mode=mode))
            (folder / "pgbouncer.ini").chmod(0o644)
            user = run_as(server_user(servers_folder.cluster))
            server = subprocess.Popen([program, "pgbouncer.ini"], cwd=folder, **user)
            running.callback(running.enter_context(server).terminate)
            wait_for((folder / ".s.PGSQL.6432").exists, 10)
            return f"{empty_database_url.replace('port=5432', 'port=6432')}&options=-csearch_path%3Down"

        yield start


def test_session_mode_restores_and_backs_up(pooler, empty_database_url):
    with closing(Database(pooler("session"))) as database, (FOLDER / "release-0.1.0.zip").open("rb") as file:
        images = restore_backup(database, file, lambda *_: None).rows["images"]
        assert write_backup(database, io.BytesIO(), lambda *_: None).rows["images"] == images
    assert execute(empty_database_url, "SELECT count(*) FROM own.images") == [(images,)]


def test_a_stack_works_in_transaction_mode_and_its_worker_holds_three_connections(
    pooler, empty_database_url, start_stack, start_host, tmp_path
):
    url = pooler("transaction")
    stack = start_stack(env={"VITRAIL_DATABASE_URL": url}, workers=1)
    host = start_host({"/copy": jpeg(1) + b"a copy"}, delay=0.05)
    console = url.replace(urlsplit(url).path, "/pgbouncer", 1).partition("&options")[0]
    worker = {stack.pids["worker"], *(child.pid for child in stack.worker_children())}
    held = Counter()

    def is_done():
        with closing(psycopg2.connect(console, cursor_factory=NamedTupleCursor)) as connection:
            connection.autocommit = True
            (cursor := connection.cursor()).execute("SHOW CLIENTS")
            held[sum(client.remote_pid in worker for client in cursor)] += 1
        return stack.api.get(f"/crawls/{crawl['id']}")["indexed"] == 81

    crawl = stack.api.post("/crawls", {"urls": [*host.urls(range(80)), f"{host.url}/copy"]})
    wait_for(is_done)
    assert 0 < held.most_common(1)[0][0] <= 3
    assert max(held) <= 5  # A task that a busy machine makes slow gets its own for the while.

    assert stack.api.upload("/search", [("image", "q.jpg", jpeg(2))])["results"][0]["urls"] == host.urls([2])
    job = duplicates.finished(stack, stack.api.post("/duplicates", {"level": "fast"}))
    assert job["groups"] >= 1
    assert "Wrote 81 images" in stack.cli("backup", tmp_path / "backup.zip").stdout
    assert "behind a pooler" in stack.cli("doctor").stdout
    stack.api.delete(f"/crawls/{crawl['id']}")
    assert execute(empty_database_url, "SELECT count(*) FROM own.images") == [(0,)]
    # Whoever else uses the pooler finds nothing of ours in its sessions.
    assert execute(url.partition("&options")[0], "SHOW search_path") == [('"$user", public',)]
    stack.stop()
