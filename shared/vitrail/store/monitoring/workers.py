"""Workers' heartbeats, counters and problems, and the fetch rules published to them."""

from collections import Counter
from datetime import datetime
from typing import Any, NamedTuple

from psycopg2.extras import Json

from vitrail.store.db import rates
from vitrail.store.db.database import LEASE, Cursor

_SHARDS = 16


class WorkerRow(NamedTuple):
    name: str
    version: str
    processes: int
    started_at: datetime
    rules: dict[str, Any]
    busy: int
    rate: float
    crawls: list[int]
    hosts: list[str]


def announce(
    cursor: Cursor, name: str, processes: int, version: str, rules: dict[str, Any], lease_seconds: float
) -> None:
    cursor.execute("SET LOCAL synchronous_commit = off")
    cursor.execute(
        f"""INSERT INTO workers (name, processes, version, rules, expires_at) VALUES (%s, %s, %s, %s, {LEASE})
            ON CONFLICT (name) DO UPDATE SET rules = excluded.rules, expires_at = excluded.expires_at""",
        [name, processes, version, Json(rules), lease_seconds],
    )


def retire(cursor: Cursor, name: str) -> None:
    cursor.execute("DELETE FROM workers WHERE name = %s OR expires_at < now()", [name])


def announce_subject(cursor: Cursor, name: str, fingerprint: str, *, only: bool) -> None:
    cursor.execute(
        "UPDATE workers SET subject_model = %s, subject_only = %s WHERE name = %s", [fingerprint, only, name]
    )


def live_processes(cursor: Cursor, *, general: bool = False) -> int:
    """`general` leaves out those that only compute subject keys."""
    cursor.execute("SELECT processes, subject_only FROM workers WHERE expires_at > now()")
    return sum(processes for processes, only in cursor if not (general and only))


def subject_processes(cursor: Cursor, fingerprint: str) -> tuple[int, int]:
    """The processes that have this model: those that do nothing else, and the others."""
    cursor.execute(
        "SELECT processes, subject_only FROM workers WHERE expires_at > now() AND subject_model = %s",
        [fingerprint],
    )
    rows = cursor.fetchall()
    return sum(count for count, only in rows if only), sum(count for count, only in rows if not only)


def note_trouble(cursor: Cursor, name: str, message: str, seconds: float) -> None:
    cursor.execute(
        f"UPDATE workers SET trouble = %s, trouble_until = {LEASE} WHERE name = %s", [message, seconds, name]
    )


def troubles(cursor: Cursor) -> list[str]:
    cursor.execute("SELECT DISTINCT trouble FROM workers WHERE expires_at > now() AND trouble_until > now()")
    return sorted(trouble for (trouble,) in cursor)


def alive(cursor: Cursor) -> list[WorkerRow]:
    cursor.execute(
        f"""SELECT name, version, processes, started_at, rules,
                cardinality(own.ids) AS busy,
                round(({rates.per_second("started_at")})::numeric, 1) AS rate,
                ARRAY(SELECT DISTINCT crawl_id FROM queue WHERE session_id = ANY(own.ids)
                      ORDER BY 1) AS crawls,
                ARRAY(SELECT DISTINCT host FROM host_permits WHERE session_id = ANY(own.ids) AND host <> ''
                      ORDER BY 1) AS hosts
            FROM workers, LATERAL (SELECT ARRAY(SELECT id FROM crawl_sessions WHERE worker = name) AS ids) own
            WHERE expires_at > now() ORDER BY started_at, name"""
    )
    return cursor.rows(WorkerRow)


def tally(cursor: Cursor, session_id: int, outcomes: Counter[str]) -> None:
    """Do this last in a transaction, so that its rows are held briefly and never while waiting."""
    cursor.execute(
        f"""UPDATE workers SET {rates.ADD_TO_RECENT}
            WHERE name = (SELECT worker FROM crawl_sessions WHERE id = %s);
            INSERT INTO tallies AS t VALUES (%s, %s, %s, %s) ON CONFLICT (shard) DO UPDATE
            SET indexed = t.indexed + excluded.indexed, failed = t.failed + excluded.failed,
                skipped = t.skipped + excluded.skipped""",
        [
            *(outcomes.total(), session_id),
            *(session_id % _SHARDS, outcomes["indexed"], outcomes["failed"], outcomes["skipped"]),
        ],
    )


def tallies(cursor: Cursor) -> dict[str, int]:
    cursor.execute(
        "SELECT sum(indexed) AS indexed, sum(failed) AS failed, sum(skipped) AS skipped FROM tallies"
    )
    return {outcome: int(count or 0) for outcome, count in cursor.fetchone()._asdict().items()}


def publish_rules(cursor: Cursor, rules: dict[str, Any]) -> None:
    cursor.execute(
        """INSERT INTO fetch_rules (rules) VALUES (%s)
           ON CONFLICT (only_row) DO UPDATE SET rules = excluded.rules""",
        [Json(rules)],
    )


def published_rules(cursor: Cursor) -> dict[str, Any]:
    """Empty until a web server has started."""
    cursor.execute("SELECT rules FROM fetch_rules")
    return next((rules for (rules,) in cursor), {})
