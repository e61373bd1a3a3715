"""Reading what became of a crawl's rows, and queueing some again."""

from typing import NamedTuple

from vitrail.store.db.database import Cursor

# Cancelling a crawl does not update its pending rows, so they are reported as skipped here.
_CANCELLED = "outcome = 'pending' AND state = 'cancelled'"
OUTCOME = f"CASE WHEN {_CANCELLED} THEN 'skipped' ELSE outcome END"
"""A row's outcome, in a query that joins its crawl."""
_REPORTED = f"""{OUTCOME} AS outcome, CASE WHEN {_CANCELLED} THEN 'cancelled' ELSE cause END AS cause,
    CASE WHEN {_CANCELLED} THEN 'The crawl was cancelled.' ELSE message END AS message"""

REFUSALS = ("robots_txt", "opted_out")
"""The causes of skipped rows that a site may lift."""


class OutcomeRow(NamedTuple):
    position: int
    list: str | None
    line: int | None
    url: str
    outcome: str
    image_id: int | None
    item: str | None
    cause: str | None
    message: str | None


class ProblemRow(NamedTuple):
    outcome: str
    cause: str
    host: str | None
    count: int  # type: ignore[assignment]
    urls: int
    message: str
    example: str
    lines: list[int | None]


def page(cursor: Cursor, crawl_id: int, outcome: str | None, after: int, limit: int) -> list[OutcomeRow]:
    cursor.execute(
        f"""SELECT position, lists.name AS list, line, url, image_id, item, {_REPORTED}
            FROM list_rows JOIN crawls ON crawls.id = crawl_id LEFT JOIN lists ON lists.id = list_id
            WHERE list_rows.crawl_id = %(crawl)s AND position > %(after)s
                AND (%(outcome)s IS NULL OR {OUTCOME} = %(outcome)s)
                AND (%(outcome)s IS NULL OR %(outcome)s = 'skipped' OR outcome = %(outcome)s)
            ORDER BY position LIMIT %(limit)s""",
        {"crawl": crawl_id, "outcome": outcome, "after": after, "limit": limit},
    )
    return cursor.rows(OutcomeRow)


def problem_groups(cursor: Cursor, crawl_id: int, limit: int) -> list[ProblemRow]:
    """The largest groups by cause and host. Rows without a URL are grouped by what is wrong with them."""
    cursor.execute(
        f"""SELECT {_REPORTED}, nullif(host, '') AS host, count, urls, url AS example, lines
            FROM (
                SELECT min(position) AS position, count(*), count(*) FILTER (WHERE NOT repeat) AS urls,
                    (array_agg(line ORDER BY position))[:20] AS lines
                FROM (
                    SELECT * FROM list_rows
                    WHERE crawl_id = %(crawl)s AND outcome IN ('failed', 'skipped', 'unusable')
                    UNION ALL
                    SELECT * FROM list_rows WHERE crawl_id = %(crawl)s AND outcome = 'pending'
                        AND (SELECT state FROM crawls WHERE id = %(crawl)s) = 'cancelled'
                ) problems
                GROUP BY outcome, cause, host, CASE WHEN outcome = 'unusable' THEN message END
                ORDER BY count DESC, position LIMIT %(limit)s
            ) groups JOIN list_rows USING (position) JOIN crawls ON crawls.id = crawl_id
            WHERE crawl_id = %(crawl)s ORDER BY count DESC, position""",
        {"crawl": crawl_id, "limit": limit},
    )
    return cursor.rows(ProblemRow)


def requeue(
    cursor: Cursor, crawl_id: int, outcome: str, cause: str | None, host: str | None
) -> dict[str, int]:
    """Put failed or skipped URLs back, and count them by origin. Local files stay: their bytes are gone."""
    cursor.execute(
        """WITH reopened AS (
               UPDATE list_rows SET outcome = 'pending', cause = NULL, message = NULL
               WHERE crawl_id = %(crawl)s AND outcome = %(outcome)s AND host <> ''
                   AND (outcome = 'failed' OR cause IN %(refusals)s)
                   AND (%(cause)s IS NULL OR cause = %(cause)s) AND (%(host)s IS NULL OR host = %(host)s)
               RETURNING position, repeat, lower(split_part(url, ':', 1)) || '://' || host AS origin
           ), queued AS (
               INSERT INTO queue (crawl_id, position, origin)
               SELECT %(crawl)s, position, origin FROM reopened WHERE NOT repeat RETURNING origin
           )
           SELECT origin, count(*) FROM queued GROUP BY origin""",
        {"crawl": crawl_id, "outcome": outcome, "refusals": REFUSALS, "cause": cause, "host": host},
    )
    by_origin = dict(cursor.fetchall())
    if by_origin and outcome == "skipped":
        cursor.execute("UPDATE crawls SET robots_after = now() WHERE id = %s", [crawl_id])
    return by_origin
