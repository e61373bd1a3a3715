"""Keyset pagination over the images that pass some filters."""

from typing import NamedTuple

from vitrail.store.catalog import flags
from vitrail.store.catalog.selection import Selection
from vitrail.store.db.database import Cursor, Place


class Order(NamedTuple):
    terms: tuple[str, ...]
    """SQL expressions over `images i` to sort by before the id.

    An index on them and the id keeps paging quick.
    """
    descending: bool


ORDERS: dict[str, Order] = {
    "newest": Order((), descending=True),
    "oldest": Order((), descending=False),
    "sharpest": Order((flags.BLUR,), descending=False),
    "blurriest": Order((flags.BLUR,), descending=True),
    **{flag: Order((f"coalesce({score}, 0)",), descending=True) for flag, score in flags.SCORES.items()},
    "blurry": Order((flags.BLUR,), descending=True),
}

_PEEK = 1_000
_LONGEST_PEEK = 100_000  # Looking up this many images takes about as long as a scan of a million rows.


def page(cursor: Cursor, selection: Selection, order: Order, after: Place | None, limit: int) -> list[Place]:
    """The sort keys of the next images. Each ends with the image's id."""
    # A merge join would scan both indexes from their start, however far away the first match is.
    cursor.execute("SET LOCAL enable_mergejoin = off")
    terms = [*order.terms, "i.id"]
    key = ", ".join(terms)
    beyond = f"{'<' if order.descending else '>'} %(after)s"
    onward = f"({key}) {beyond}" if after else "true"
    sort = ", ".join(f"{term} {'DESC' if order.descending else 'ASC'}" for term in terms)

    def places(source: str, condition: str) -> list[Place]:
        cursor.execute(
            f"SELECT DISTINCT {key} FROM {source} WHERE {condition} ORDER BY {sort} LIMIT %(limit)s",
            selection.values | {"after": after, "limit": limit},
        )
        return [tuple(row) for row in cursor]

    if selection.listed and not (order.terms or selection.by_text):
        return places(f"({selection.listed}) i", f"{onward} AND {selection.passes('i.id')}")

    if not selection.on_rows:
        return places("images i", f"{selection.image_condition} AND {onward}")

    if selection.by_text:
        # For a common word, checking the next few images is quickest. For a rare one, the text index is.
        peek = max(_PEEK, 2 * limit)
        while peek <= _LONGEST_PEEK:
            ahead = f"(SELECT * FROM images i WHERE {onward} ORDER BY {sort} LIMIT {peek}) i"
            if len(found := places(ahead, selection.passes("i.id"))) == limit:
                return found
            if not selection.by_scan:
                break
            peek = 2 * peek * limit // len(found) if found else 10 * peek
        matches = f"({selection.members()} OFFSET 0) m"
        if order.terms:
            return places(f"{matches} JOIN images i ON i.id = m.image_id", onward)
        return places(f"(SELECT image_id AS id FROM {matches}) i", onward)

    if after and not order.terms:
        onward += f" AND r.image_id {beyond}"  # The planner does not carry a bound across a join.
    return places(
        "list_rows r JOIN images i ON i.id = r.image_id",
        f"{selection.row_condition} AND {selection.image_condition} AND {onward}",
    )
