"""The database, for commands that need nothing else of the stack."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from vitrail.context import Context
from vitrail.errors import NotFoundError
from vitrail.store.db import disk_watch
from vitrail.store.db.database import Database
from vitrail_cli.stack.child import wait_until_ready
from vitrail_cli.stack.data_folder import DataFolder
from vitrail_cli.stack.parts import DATABASE_URL, joined_settings
from vitrail_cli.stack.postgres import Postgres
from vitrail_cli.stack.programs import installed_programs


@contextmanager
def reach_database(folder: Path | None, *, create: bool) -> Iterator[Database]:
    """Use the configured or running PostgreSQL. Otherwise run the data folder's until the block ends."""
    data = DataFolder(folder)
    with ExitStack() as stack:
        if data.read_record() or (os.environ.get(DATABASE_URL) and not folder):
            database = Context(joined_settings(folder)).database
        else:
            database = stack.enter_context(_started(data, create))
        stack.enter_context(closing(database))
        stack.enter_context(disk_watch.running(database))
        yield database


@contextmanager
def _started(data: DataFolder, create: bool) -> Iterator[Database]:
    if not create and not data.cluster.exists():
        raise NotFoundError("no_index", f"There is no index in {data.path}. Name its folder with --data.")
    with data.locked():
        server = Postgres(installed_programs(), data)
        server.start()
        try:
            wait_until_ready([server])
            yield Database(server.url(), data.path)
        finally:
            server.stop()
