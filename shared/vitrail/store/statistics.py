"""What PostgreSQL's planner believes about list rows."""

from vitrail.store.database import Cursor


def refresh_if_misleading(cursor: Cursor, images: int) -> None:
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
