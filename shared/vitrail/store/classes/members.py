"""Which images are in which class. Writers first call `classes.hold` and `images.block_deletes`."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from vitrail.store.db.bulk import as_arrays
from vitrail.store.db.database import Cursor, Place

CERTAIN = 100


class Member(NamedTuple):
    class_id: int
    image_id: int
    confidence: int = CERTAIN


class Membership(NamedTuple):
    class_id: int
    image_id: int
    confidence: int
    example: bool
    from_column: bool
    name: str
    kind: str


def add(
    cursor: Cursor, members: Collection[Member], *, examples: bool = False, from_column: bool = False
) -> None:
    if members:
        cursor.execute(
            """INSERT INTO class_members
               SELECT *, CASE WHEN %s THEN now() END, %s
               FROM unnest(%s::int[], %s::bigint[], %s::smallint[])""",
            [examples, from_column, *as_arrays(members)],
        )


def copy_examples(cursor: Cursor, image_id: int, new_image_id: int) -> set[int]:
    """Teach another image wherever this one is taught, and return the collections of those classes."""
    cursor.execute(
        "UPDATE withdrawn_examples SET image_id = %s WHERE image_id = %s", [new_image_id, image_id]
    )
    cursor.execute(
        """INSERT INTO class_members
           SELECT class_id, %s, confidence, taught_at, from_column FROM class_members
           WHERE image_id = %s AND taught_at IS NOT NULL
           RETURNING (SELECT collection_id FROM classes WHERE id = class_id)""",
        [new_image_id, image_id],
    )
    return {collection_id for (collection_id,) in cursor}


def remove(cursor: Cursor, members: Collection[Member]) -> None:
    if members:
        cursor.execute(
            """DELETE FROM class_members USING unnest(%s::int[], %s::bigint[]) gone (class, image)
               WHERE (class_id, image_id) = (class, image)""",
            as_arrays(member[:2] for member in members),
        )


def empty(cursor: Cursor, class_id: int) -> None:
    cursor.execute("DELETE FROM class_members WHERE class_id = %s", [class_id])


def of_images(cursor: Cursor, collection_id: int, ids: Sequence[int]) -> list[Membership]:
    cursor.execute(
        """SELECT class_id, image_id, confidence, taught_at IS NOT NULL AS example, from_column, name, kind
           FROM unnest(%s::bigint[]) wanted,
               LATERAL (SELECT * FROM class_members WHERE image_id = wanted OFFSET 0) member
               JOIN classes ON id = class_id
           WHERE collection_id = %s ORDER BY image_id, kind DESC, name""",
        [list(ids), collection_id],
    )
    return cursor.rows(Membership)


def examples(cursor: Cursor, class_ids: Sequence[int], each: int) -> list[Member]:
    """The latest examples of every class."""
    cursor.execute(
        """SELECT class_id, image_id FROM unnest(%s::int[]) wanted, LATERAL (
               SELECT * FROM class_members WHERE class_id = wanted AND taught_at IS NOT NULL
               ORDER BY taught_at DESC, hashint8(image_id) LIMIT %s) example""",
        [list(class_ids), each],
    )
    return [Member(*row) for row in cursor]


def chosen_by_hand(cursor: Cursor, collection_id: int) -> dict[int, str | None]:
    """The name of the class of each example that a person taught, and None for each that they withdrew."""
    cursor.execute(
        """SELECT image_id, name FROM classes JOIN class_members ON class_id = id
           WHERE collection_id = %(id)s AND taught_at IS NOT NULL AND NOT from_column
           UNION ALL SELECT image_id, NULL FROM withdrawn_examples WHERE collection_id = %(id)s""",
        {"id": collection_id},
    )
    return dict(cursor.fetchall())


def mark_withdrawn(cursor: Cursor, collection_id: int, ids: Sequence[int]) -> None:
    cursor.execute(
        "INSERT INTO withdrawn_examples SELECT %s, unnest(%s::bigint[]) ON CONFLICT DO NOTHING",
        [collection_id, list(ids)],
    )


def unmark_withdrawn(cursor: Cursor, collection_id: int, ids: Sequence[int]) -> None:
    cursor.execute(
        "DELETE FROM withdrawn_examples WHERE collection_id = %s AND image_id = ANY(%s::bigint[])",
        [collection_id, list(ids)],
    )


def by_confidence(
    cursor: Cursor, class_id: int, after: Place | None, limit: int, *, descending: bool
) -> list[Place]:
    """The next members, each as its confidence and its id."""
    direction, beyond = ("DESC", "<") if descending else ("ASC", ">")
    cursor.execute(
        f"""SELECT confidence, image_id FROM class_members
            WHERE class_id = %(class)s {f"AND (confidence, image_id) {beyond} %(after)s" if after else ""}
            ORDER BY 1 {direction}, 2 {direction} LIMIT %(limit)s""",
        {"class": class_id, "after": after, "limit": limit},
    )
    return [tuple(row) for row in cursor]
