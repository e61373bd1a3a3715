"""The whole system in a few numbers."""

from vitrail.store.db.database import Cursor


def read(cursor: Cursor) -> dict[str, int]:
    cursor.execute(
        """SELECT (SELECT count(*) FROM collections) AS collections,
                  count(*) AS running_crawls, coalesce(sum(pending), 0)::bigint AS pending,
                  (SELECT coalesce(sum(processes), 0) FROM workers WHERE expires_at > now()) AS workers,
                  pg_database_size(current_database()) AS database_bytes
           FROM crawls WHERE state = 'running'"""
    )
    (row,) = cursor.fetchall()
    return dict(row._asdict())
