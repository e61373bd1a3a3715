"""The classes of collections."""

import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from psycopg2.extras import Json

from vitrail.errors import ConflictError, NotFoundError
from vitrail.store.db import locks
from vitrail.store.db.bulk import as_arrays
from vitrail.store.db.database import Cursor

_SELECT = "SELECT *, (SELECT name FROM collections WHERE id = collection_id) AS collection FROM classes"


class ClassRow(NamedTuple):
    id: int
    collection_id: int
    collection: str
    name: str
    kind: str
    ranges: dict[str, Any] | None
    words: str | None
    images: int
    examples: int
    tested: int
    confirmed: int


def folded(name: str) -> str:
    """Names that differ only in case, spacing or the encoding of accents mean one class."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def hold(cursor: Cursor, collection_id: int) -> None:
    """Lock a collection's classes for changes, and keep the collection from being deleted."""
    locks.hold(cursor, locks.Lock.CLASSES, collection_id)
    cursor.execute("SELECT FROM collections WHERE id = %s FOR KEY SHARE", [collection_id])
    if not cursor.rowcount:
        raise NotFoundError("no_collection", "The collection has just been deleted.")


def listed(cursor: Cursor, collection_id: int) -> list[ClassRow]:
    cursor.execute(f"{_SELECT} WHERE collection_id = %s ORDER BY lower(name), name", [collection_id])
    return cursor.rows(ClassRow)


def get(cursor: Cursor, class_id: int) -> ClassRow:
    cursor.execute(f"{_SELECT} WHERE id = %s", [class_id])
    if found := cursor.row(ClassRow):
        return found
    raise NotFoundError("no_class", f"There is no class {class_id}.")


def find(cursor: Cursor, name: str, collection_id: int) -> int:
    return named(cursor, name, collection_id)[0]


def named(cursor: Cursor, name: str, collection_id: int | None) -> tuple[int, ...]:
    """The ids of the classes of this name, in one collection or in all. There is at least one."""
    cursor.execute(
        "SELECT id FROM classes WHERE name = %s AND collection_id = coalesce(%s, collection_id)",
        [name, collection_id],
    )
    if ids := tuple(class_id for (class_id,) in cursor):
        return ids
    # This also finds a name that holds a secret by the form in which it is shown.
    cursor.execute(
        "SELECT name, id FROM classes WHERE collection_id = coalesce(%s, collection_id)", [collection_id]
    )
    if ids := tuple(class_id for shown, class_id in cursor if folded(shown) == folded(name)):
        return ids
    raise NotFoundError(
        "no_class", f"There is no class {name!r}{' in this collection' * bool(collection_id)}."
    )


def usable_names(cursor: Cursor, collection: str | None, limit: int) -> list[str]:
    """The names that `named` knows, with or without a collection."""
    cursor.execute(
        """SELECT classes.name FROM classes JOIN collections ON collections.id = collection_id
           WHERE collections.name = coalesce(%s, collections.name)
           GROUP BY 1 ORDER BY lower(classes.name), 1 LIMIT %s""",
        [collection, limit],
    )
    return [name for (name,) in cursor]


def spellings(cursor: Cursor, collection_id: int, names: Iterable[str]) -> dict[str, str]:
    """For each name, that of the class that it means. A new class is spelled like the first of its names."""
    used = [row.name for row in listed(cursor, collection_id)]
    known = {folded(name): name for name in used}
    return {name: name if name in used else known.setdefault(folded(name), name) for name in names}


def ensure(
    cursor: Cursor, collection_id: int, names: Sequence[str], kind: str, ranges: object = None
) -> dict[str, int]:
    """Create the classes that are missing, set the ranges of all, and return their ids."""
    cursor.execute(
        """INSERT INTO classes (collection_id, name, kind, ranges) SELECT %s, unnest(%s::text[]), %s, %s
           ON CONFLICT (name, collection_id) DO UPDATE SET ranges = excluded.ranges
           WHERE classes.kind = excluded.kind RETURNING name, id""",
        [collection_id, list(names), kind, ranges and Json(ranges)],
    )
    ids = {row.name: row.id for row in cursor}
    if taken := set(names) - ids.keys():
        raise ConflictError(
            "class_exists", f"The collection has a class {min(taken)!r} of another kind. Choose another name."
        )
    return ids


def set_words(cursor: Cursor, class_id: int, words: str, version: int, key: bytes) -> None:
    cursor.execute(
        "UPDATE classes SET words = %s, words_version = %s, words_key = %s WHERE id = %s",
        [words, version, key, class_id],
    )


def word_keys(cursor: Cursor, collection_id: int, version: int) -> dict[int, bytes]:
    cursor.execute(
        "SELECT id, words_key FROM classes WHERE collection_id = %s AND words_version = %s ORDER BY id",
        [collection_id, version],
    )
    return dict(cursor.fetchall())


def with_words_of_another(cursor: Cursor, version: int) -> list[ClassRow]:
    cursor.execute(f"{_SELECT} WHERE words_version <> %s", [version])
    return cursor.rows(ClassRow)


def rename(cursor: Cursor, class_id: int, name: str) -> None:
    cursor.execute("UPDATE classes SET name = %s WHERE id = %s", [name, class_id])


def delete(cursor: Cursor, class_id: int) -> None:
    cursor.execute("DELETE FROM classes WHERE id = %s", [class_id])


def record_validation(cursor: Cursor, collection_id: int, results: Iterable[tuple[int, int, int]]) -> None:
    """`results` hold a class's id, its tested examples and those that came out right."""
    cursor.execute("UPDATE classes SET tested = 0, confirmed = 0 WHERE collection_id = %s", [collection_id])
    if columns := as_arrays(results):
        cursor.execute(
            """UPDATE classes SET tested = tried, confirmed = hits
               FROM unnest(%s::int[], %s::int[], %s::int[]) result (class_id, tried, hits)
               WHERE id = class_id""",
            columns,
        )
