"""Keeping PostgreSQL's planner from bad plans while a table grows faster than its statistics."""

from vitrail.store.db.database import Cursor


def force_index_scans(cursor: Cursor) -> None:
    """Keep the rest of a transaction to index look-ups.

    After a list of millions has arrived, the statistics still describe a small table, and the planner would
    scan all of it for every batch. For the same reason, `column + 0` in a query keeps the planner off an
    index that only looks selective.
    """
    cursor.execute(
        """SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off; SET LOCAL enable_sort = off;
           SET LOCAL enable_hashjoin = off; SET LOCAL enable_mergejoin = off;
           SET LOCAL enable_material = off"""
    )


def refresh_statistics(cursor: Cursor, images: int) -> None:
    """Analyze list rows when the planner expects far fewer of them to hold an image than do.

    Autovacuum looks at a long list while all its rows are pending, and not again until a tenth have changed.
    Meanwhile every index over the rows with an image looks empty, and reading the whole of one looks free.
    """
    cursor.execute(
        """SELECT FROM pg_class, pg_stats
           WHERE oid = 'list_rows'::regclass AND pg_stat_get_mod_since_analyze(oid) > 500
             AND (schemaname, tablename, attname) = (current_schema, 'list_rows', 'image_id')
             AND 2 * reltuples * (1 - null_frac) + 500 < %s""",
        [images],
    )
    if cursor.rowcount:
        cursor.execute("ANALYZE (SKIP_LOCKED) list_rows")
