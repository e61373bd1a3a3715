"""Each image's place in its collection's overview."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from vitrail.errors import NotFoundError
from vitrail.store.db.bulk import as_arrays
from vitrail.store.db.database import Cursor

IN_RANGE = "collection_id = %(id)s AND image_id > %(after)s AND image_id <= %(last)s"

_EXAMPLES = 8


class Placed(NamedTuple):
    image_id: int
    visual_group: int
    off_center: float
    """The distance from its group's center."""
    likeness: float
    """How much it resembles the images most like it. Outliers have the least."""


def reset(
    cursor: Cursor, collection_id: int, space: int, images: int, centers: bytes, sample: Sequence[int]
) -> None:
    """The old groups leave the overview at once, since their numbers now mean other images."""
    cursor.execute(
        """DELETE FROM overview_images WHERE collection_id = %(id)s;
           DELETE FROM overview_counts WHERE collection_id = %(id)s AND chart = 'groups';
           UPDATE overviews SET space = %(space)s, fitted_images = %(images)s, centers = %(centers)s,
               sample = %(sample)s, examples = DEFAULT, outliers = DEFAULT, complete = false
           WHERE collection_id = %(id)s""",
        {"id": collection_id, "space": space, "images": images, "centers": centers, "sample": list(sample)},
    )


def unplaced(cursor: Cursor, collection_id: int, after: int, last: int, ids: Sequence[int]) -> list[int]:
    """Those of the images, all within the range, that have no group yet."""
    cursor.execute(
        f"SELECT image_id FROM overview_images WHERE {IN_RANGE} AND visual_group IS NOT NULL",
        {"id": collection_id, "after": after, "last": last},
    )
    return sorted(set(ids) - {image_id for (image_id,) in cursor})


def list_images(cursor: Cursor, collection_id: int, after: int, last: int, placed: Iterable[Placed]) -> None:
    """Bring a range of ids up to date. Rows that stay the same are not written."""
    if columns := as_arrays(placed):
        cursor.execute(
            """INSERT INTO overview_images
                   (collection_id, repeated, image_id, visual_group, off_center, likeness)
               SELECT %s, false, * FROM unnest(%s::bigint[], %s::int[], %s::real[], %s::real[])
               ON CONFLICT (collection_id, image_id) DO UPDATE
               SET (visual_group, off_center, likeness) =
                   (excluded.visual_group, excluded.off_center, excluded.likeness)""",
            [collection_id, *columns],
        )
    cursor.execute(
        f"""WITH held AS (
                SELECT image_id, min(url_digest::text) <> max(url_digest::text) AS repeated FROM list_rows
                WHERE {IN_RANGE} GROUP BY 1),
            gone AS (
                DELETE FROM overview_images WHERE {IN_RANGE} AND image_id NOT IN (SELECT image_id FROM held))
            INSERT INTO overview_images (collection_id, image_id, repeated)
            SELECT %(id)s, * FROM held
            WHERE (image_id, repeated) NOT IN (
                SELECT image_id, repeated FROM overview_images WHERE {IN_RANGE})
            ON CONFLICT (collection_id, image_id) DO UPDATE SET repeated = excluded.repeated""",
        {"id": collection_id, "after": after, "last": last},
    )


def choose_examples(cursor: Cursor, collection_id: int, groups: list[int], outliers: int) -> None:
    """Copies of one picture lie equally far from the center, and only one of them is taken."""
    cursor.execute(
        f"""UPDATE overviews SET
                examples = (
                    SELECT coalesce(jsonb_object_agg(number, ARRAY(
                        SELECT min(image_id) FROM (
                            SELECT image_id, off_center FROM overview_images
                            WHERE collection_id = %(id)s AND visual_group = number
                            ORDER BY off_center LIMIT 200) nearest
                        GROUP BY round(off_center::numeric, 3) ORDER BY min(off_center) LIMIT {_EXAMPLES})),
                        '{{}}')
                    FROM unnest(%(groups)s::int[]) number),
                outliers = ARRAY(
                    SELECT image_id FROM overview_images WHERE collection_id = %(id)s AND likeness IS NOT NULL
                    ORDER BY likeness, image_id LIMIT %(outliers)s)
            WHERE collection_id = %(id)s""",
        {"id": collection_id, "groups": groups, "outliers": outliers},
    )


def members(cursor: Cursor, collection_id: int, group: int | str) -> str:
    """A query for the `id` of each image of a numbered group, `outliers` or `repeated`."""
    cursor.execute("SELECT examples, outliers FROM overviews WHERE collection_id = %s", [collection_id])
    shown = cursor.fetchone()
    if not shown or (isinstance(group, int) and str(group) not in shown.examples):
        raise NotFoundError(
            "unknown_group",
            f"The collection has no group {group} now. Its overview, or `vitrail audit`, lists the groups.",
        )
    if group == "outliers":
        return f"SELECT unnest('{{{','.join(map(str, shown.outliers))}}}'::bigint[]) AS id"
    test = "repeated" if group == "repeated" else f"visual_group = {group:d}"
    return f"SELECT image_id AS id FROM overview_images WHERE collection_id = {collection_id} AND {test}"
