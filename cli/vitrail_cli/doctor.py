"""The checks of `vitrail doctor`. Each problem says how to fix it."""

import os
import platform
import shutil
import ssl
from collections.abc import Iterator
from contextlib import closing
from difflib import get_close_matches
from pathlib import Path
from typing import NamedTuple

from humanize import naturalsize

from vitrail import __version__, broker, disk, fetch_rules, status
from vitrail.context import Context
from vitrail.errors import VitrailError
from vitrail.settings import Settings
from vitrail.store.db import requirements, reserve
from vitrail.store.db.database import Cursor
from vitrail.store.db.migrations import require_current
from vitrail.store.db.pool import connections_needed
from vitrail_cli.stack.parts import joined_settings
from vitrail_cli.variables import variables

OLDEST = {**requirements.OLDEST, "Redis": "6.2"}
LOW_DISK_BYTES = 2**30

_PING_SECONDS = 10
_ADVICE = ("Log", "Checkpoints")  # Vitrail runs in spite of these.


class Finding(NamedTuple):
    subject: str
    ok: bool
    text: str


def examine(data: Path | None) -> Iterator[Finding]:
    yield Finding("Vitrail", True, f"{__version__} on Python {platform.python_version()}")
    yield from (Finding("Settings", False, problem) for problem in _environment_problems())
    try:
        context = Context(joined_settings(data))
    except VitrailError as error:
        yield Finding("Settings", False, error.message)
        return
    yield _access(context.settings)
    yield from _disks(context.settings)
    with closing(context.database):
        servers = [*_redis(context), *_postgres(context)]
        yield from servers
        if all(finding.ok or finding.subject in _ADVICE for finding in servers):
            yield from _workers(context)


def _environment_problems() -> Iterator[str]:
    known = [variable.name for variable in variables()]
    stems = [name.removeprefix("VITRAIL_") for name in known]
    # Warn only of names close to ours, since Kubernetes and Compose set variables with our prefix too.
    for name in sorted(name for name in os.environ if name.startswith("VITRAIL_") and name not in known):
        for meant in get_close_matches(name.removeprefix("VITRAIL_"), stems, 1, 0.8):
            yield f"{name} is not a setting. Rename it to VITRAIL_{meant}."
    if authorities := os.environ.get("SSL_CERT_FILE"):
        try:
            ssl.create_default_context(cafile=authorities)
        except OSError:
            yield f"SSL_CERT_FILE is {authorities}, which has no readable certificate. Name a PEM file."


def _access(settings: Settings) -> Finding:
    tokens = [token for token in (settings.token, settings.search_token) if token]
    ways = ["No token, so this machine only", "One token", "A main token and a search token"]
    return Finding("Access", True, ways[len(tokens)])


def _disks(settings: Settings) -> Iterator[Finding]:
    for folder, use in [(settings.database_disk, "the database"), (disk.temporary_folder(), "downloads")]:
        if folder is None:
            yield Finding("Disk", True, "The database's is not checked: VITRAIL_DATABASE_DISK is not set")
        elif not folder.exists():
            yield Finding("Disk", False, f"{folder} does not exist. Correct VITRAIL_DATABASE_DISK.")
        else:
            usage = shutil.disk_usage(folder)
            kept = disk.reserve_bytes(usage.total)
            text = f"{naturalsize(usage.free)} free for {use}, in {folder}"
            if low := usage.free < max(LOW_DISK_BYTES, 2 * kept):
                text += f". Make room: nothing can be added below {naturalsize(kept)}."
            yield Finding("Disk", not low, text)


def _redis(context: Context) -> Iterator[Finding]:
    try:
        facts = broker.facts(context)
    except VitrailError as error:
        yield Finding("Redis", False, f"{error} Start it, or correct VITRAIL_BROKER_URL.")
        return
    yield _version("Redis", facts["redis_version"])
    if facts.get("maxmemory") and facts.get("maxmemory_policy") != "noeviction":
        yield Finding("Redis", False, "It may evict Celery's keys. Set maxmemory-policy to noeviction.")


def _postgres(context: Context) -> Iterator[Finding]:
    try:
        with context.database.transaction() as cursor:
            facts = requirements.server_facts(cursor)
            unsafe = list(_unsafe_settings(cursor))
    except VitrailError as error:
        yield Finding("PostgreSQL", False, f"{error}. Start it, or correct VITRAIL_DATABASE_URL.")
        return
    yield _version("PostgreSQL", facts.version)
    yield from unsafe
    if facts.connections > 0.9 * facts.max_connections:
        used = f"{facts.connections} of its {facts.max_connections} connections are in use."
        yield Finding("PostgreSQL", False, f"{used} Raise max_connections, or run fewer workers.")
    if facts.pgvector:
        yield _version("pgvector", facts.pgvector)
    else:
        yield Finding("pgvector", False, "It is missing. Install it on PostgreSQL's machine.")
    try:
        require_current(context.database)
        yield Finding("Schema", True, "Up to date")
    except VitrailError as error:
        yield Finding("Schema", False, error.message)


def _unsafe_settings(cursor: Cursor) -> Iterator[Finding]:
    user = requirements.user_name(cursor)
    if names := requirements.revealing_log_settings(cursor):
        fix = " ".join(
            f"ALTER ROLE {user} SET {name} = {requirements.PRIVATE_LOG[name][0]};" for name in names
        )
        problem = "PostgreSQL may write your URLs, with their passwords, to its log."
        yield Finding("Log", False, f"{problem} Have a superuser run: {fix}")
    if cursor.disk and not reserve.may_recycle_log(cursor):
        problem = "On a nearly full disk, Vitrail cannot keep PostgreSQL's write-ahead log from filling it."
        yield Finding("Checkpoints", False, f"{problem} Have a superuser run: GRANT pg_checkpoint TO {user};")


def _connections(context: Context, workers: int, processes: int) -> Finding:
    with context.database.transaction() as cursor:
        allowed = requirements.server_facts(cursor).max_connections
        pooled = requirements.is_behind_pooler(cursor)
    needed = connections_needed(1, workers, processes)
    text = f"These workers and one web server take up to {needed}. PostgreSQL allows {allowed}"
    if pooled:
        return Finding("Connections", True, f"{text}, behind a pooler")
    if needed > allowed:
        return Finding("Connections", False, f"{text}. Raise max_connections, or run fewer workers.")
    return Finding("Connections", True, text)


def _workers(context: Context) -> Iterator[Finding]:
    fleet = status.fleet(fetch_rules.following(context))
    if fleet.workers:
        processes = sum(worker.processes for worker in fleet.workers)
        yield Finding("Workers", True, f"{len(fleet.workers)} alive. Processes: {processes}")
        yield _connections(context, len(fleet.workers), processes)
        yield _tasks(context, fleet)
    elif not fleet.pending:
        yield Finding("Workers", False, status.NO_WORKER)
    yield from (Finding("Workers", False, problem) for problem in fleet.problems)


def _tasks(context: Context, fleet: status.Fleet) -> Finding:
    if broker.ping(context, _PING_SECONDS):
        return Finding("Tasks", True, "A worker ran a test task")
    if any(worker.busy for worker in fleet.workers) or any(job.workers for job in fleet.jobs):
        return Finding("Tasks", True, "The workers are running tasks, and are too busy for a test task")
    return Finding(
        "Tasks",
        False,
        f"No worker ran a test task within {_PING_SECONDS} seconds. "
        "Check that they use this VITRAIL_BROKER_URL, and read their logs.",
    )


def _version(program: str, version: str) -> Finding:
    if requirements.is_too_old(version, OLDEST[program]):
        return Finding(program, False, f"{version} is too old. Upgrade to {OLDEST[program]} or newer.")
    return Finding(program, True, version)
