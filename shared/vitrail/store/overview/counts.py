"""Counting a collection's images for each bar of its overview, a range of ids at a time.

No value leaves PostgreSQL on its way here, so a reader's request stores the same as a worker would.
"""

from collections.abc import Sequence
from typing import NamedTuple

from vitrail.store.catalog import flags
from vitrail.store.db.database import Cursor
from vitrail.store.overview.groups import IN_RANGE

SHORTER_SIDES = (1, 64, 128, 256, 512, 1024, 2048, 4096)
"""Where each bar of the sizes begins."""

_HOSTS, _FIELDS, _VALUES, _LONGEST = 30, 12, 15, 100

# Each scalar that a row has under `field`, by itself or in a list.
_VALUE = """jsonb_path_query(r.metadata -> field,
                 '$[*] ? (@.type() == "string" || @.type() == "number" || @.type() == "boolean")') one,
             LATERAL (SELECT one #>> '{}' AS value) text"""


class Count(NamedTuple):
    chart: str
    field: str
    value: str
    images: int


def sample(cursor: Cursor, collection_id: int, images: int, size: int) -> list[int]:
    """About `size` of the collection's `images`, in an order that looks random and is always the same."""
    cursor.execute(
        """SELECT image_id FROM list_rows WHERE collection_id = %s AND image_id IS NOT NULL
               AND hashint8(image_id) %% %s = 0
           GROUP BY 1 ORDER BY hashint8(-image_id) LIMIT %s""",
        [collection_id, max(1, images // size), size],
    )
    return [image_id for (image_id,) in cursor]


def choose_values(cursor: Cursor, collection_id: int, image_ids: Sequence[int]) -> None:
    """Start a count for the hosts and metadata values that are most common among these images.

    Counting every value would take room for each caption.
    """
    cursor.execute(
        f"""WITH r AS (
                SELECT rows.* FROM unnest(%(ids)s::bigint[]) wanted, LATERAL (
                    SELECT image_id, host, metadata FROM list_rows
                    WHERE image_id = wanted AND collection_id + 0 = %(id)s LIMIT 20) rows),
            common AS (
                SELECT field, value, count(DISTINCT image_id) AS images,
                    row_number() OVER (PARTITION BY field ORDER BY count(DISTINCT image_id) DESC) AS place
                FROM r, jsonb_object_keys(r.metadata) field, {_VALUE}
                WHERE field ~ '^[^=<>!]+$' AND length(field) <= {_LONGEST}
                    AND length(value) BETWEEN 1 AND {_LONGEST}
                GROUP BY 1, 2 HAVING count(DISTINCT image_id) > 1),
            fields AS (
                SELECT field FROM common WHERE place <= {_VALUES}
                GROUP BY 1 ORDER BY sum(images) DESC, field LIMIT {_FIELDS})
            INSERT INTO overview_counts (collection_id, draft, chart, field, value)
            SELECT %(id)s, true, 'metadata', field, value FROM common
            WHERE place <= {_VALUES} AND field = ANY(ARRAY(TABLE fields))
            UNION ALL (SELECT %(id)s, true, 'hosts', '', host FROM r WHERE host <> ''
                       GROUP BY host ORDER BY count(DISTINCT image_id) DESC, host LIMIT {_HOSTS})""",
        {"id": collection_id, "ids": list(image_ids)},
    )


def add(cursor: Cursor, collection_id: int, after: int, last: int) -> None:
    """Count the images in a range of ids. `groups.list_images` has been over the range."""
    cursor.execute(
        f"""WITH chosen AS (SELECT chart, field, value FROM overview_counts
                            WHERE collection_id = %(id)s AND draft AND chart IN ('hosts', 'metadata')),
            fields AS MATERIALIZED (SELECT DISTINCT field FROM chosen WHERE chart = 'metadata'),
            r AS (SELECT image_id, host, metadata FROM list_rows WHERE {IN_RANGE}),
            of_rows AS (
                SELECT 'hosts' AS chart, '' AS field, host AS value, image_id FROM r
                UNION ALL
                SELECT 'metadata', field, value, image_id
                FROM fields, r, {_VALUE}),
            of_images AS (
                SELECT bars.* FROM overview_images, LATERAL (
                    SELECT * FROM images WHERE id = image_id OFFSET 0) i, LATERAL (
                    VALUES ('images', ''), ('formats', i.format), ('shapes', orientation(i.width, i.height)),
                        ('sizes', width_bucket(least(i.width, i.height), %(sides)s)::text),
                        (CASE WHEN visual_group IS NULL THEN 'ungrouped' ELSE 'groups' END,
                            coalesce(visual_group::text, '')),
                        ('repeated', CASE WHEN repeated THEN '' END),
                        ('unscored', CASE WHEN {flags.UNSCORED} THEN '' END),
                        ('flags', CASE WHEN {flags.has_any(["any"])} THEN 'any' END)
                    UNION ALL SELECT 'flags', unnest({flags.NAMES})) bars (chart, value)
                WHERE {IN_RANGE} AND value IS NOT NULL)
            INSERT INTO overview_counts AS kept
            SELECT %(id)s, true, chart, '', value, count(*) FROM of_images GROUP BY chart, value
            UNION ALL
            SELECT %(id)s, true, chart, field, value, count(*)
            FROM (SELECT DISTINCT * FROM of_rows WHERE ((chart, field, value) IN (TABLE chosen)) IS TRUE) once
            GROUP BY chart, field, value
            ON CONFLICT (collection_id, draft, chart, field, value)
            DO UPDATE SET images = kept.images + excluded.images""",
        {"id": collection_id, "after": after, "last": last, "sides": list(SHORTER_SIDES)},
    )


def published(cursor: Cursor, collection_id: int) -> list[Count]:
    """The largest first."""
    cursor.execute("SELECT * FROM overview_counts WHERE collection_id = %s AND NOT draft", [collection_id])
    return sorted(cursor.rows(Count), key=lambda count: (-count.images, count.field, count.value))
