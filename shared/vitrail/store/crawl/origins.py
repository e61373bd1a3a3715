"""What all workers know about the servers they fetch from."""

from collections.abc import Collection, Iterable, Mapping
from datetime import datetime
from typing import NamedTuple

from psycopg2.extras import execute_values

from vitrail.net.urls import Url, origin_text
from vitrail.store.db.bulk import as_arrays
from vitrail.store.db.database import Cursor

LOCAL = ""
"""The origin, and the host, of local files."""

ASKED_TO_WAIT = "asked_to_wait"
ROBOTS_SECONDS = 600


class Origin(NamedTuple):
    """A scheme and host. Times are seconds on the database's clock, the one clock that workers share."""

    name: str
    pace: float = 0
    """A moving average of the seconds that one URL takes. 0 before the first."""
    crawl_delay: float = 0
    answered: bool = False
    connections: int = 1
    """Open requests allowed at `slowed_at`. The allowance grows back from there."""
    slowed_at: float = 0
    paused_until: float = 0
    setbacks: int = 0
    """Backoffs in a row, with no good response between them."""
    failing_since: float = 0
    stalls: int = 0
    """Downloads in a row that timed out."""
    dead_until: float = 0
    """Until then its URLs fail without a request, with the cause and message below."""
    cause: str | None = None
    message: str | None = None


_COLUMNS = ", ".join(Origin._fields)


def origin_of(url: Url) -> str:
    return LOCAL if url.host == LOCAL else origin_text(url)


def host_of(origin: str) -> str:
    return origin.partition("://")[2]


def load(cursor: Cursor, names: Collection[str]) -> dict[str, Origin]:
    cursor.execute(f"SELECT {_COLUMNS} FROM origins WHERE name = ANY(%s)", [list(names)])
    known = {row[0]: Origin(*row) for row in cursor}
    return {name: known.get(name) or Origin(name) for name in names}


def save(cursor: Cursor, origins: Iterable[Origin]) -> None:
    excluded = ", ".join(f"excluded.{column}" for column in Origin._fields)
    execute_values(
        cursor,
        f"""INSERT INTO origins ({_COLUMNS}) VALUES %s
            ON CONFLICT (name) DO UPDATE SET ({_COLUMNS}, seen_at) = ({excluded}, now())""",
        list(origins),
        page_size=1000,
    )


def reset_dead(cursor: Cursor, names: Collection[str]) -> None:
    """Forget that origins are dead, so that they are tried again. One that asked for a long wait keeps it."""
    cursor.execute(
        "DELETE FROM origins WHERE name = ANY(%s) AND dead_until > 0 AND cause <> %s",
        [list(names), ASKED_TO_WAIT],
    )


def recent_robots(cursor: Cursor, origin: str, after: datetime | None) -> tuple[str, float] | None:
    """The file, and when it was fetched."""
    cursor.execute(
        """SELECT body, extract(epoch FROM fetched_at)::float8 AS at FROM robots
           WHERE origin = %s AND fetched_at > greatest(now() - %s * interval '1 second', %s)""",
        [origin, ROBOTS_SECONDS, after],
    )
    return next(((body, at) for body, at in cursor), None)


def save_robots(cursor: Cursor, bodies: Mapping[str, str]) -> None:
    if bodies:
        cursor.execute(
            """INSERT INTO robots (origin, body) SELECT * FROM unnest(%s::text[], %s::text[])
               ON CONFLICT (origin) DO UPDATE SET body = excluded.body, fetched_at = now()""",
            as_arrays(bodies.items()),
        )


def forget_idle(cursor: Cursor) -> None:
    cursor.execute("DELETE FROM robots WHERE fetched_at < now() - interval '1 hour'")
    cursor.execute("DELETE FROM origins WHERE seen_at < now() - interval '2 days'")
