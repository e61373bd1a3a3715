"""The fields that conditions name: the measurements of images, and the columns of rows' metadata."""

import difflib
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from vitrail.errors import InputError
from vitrail.flags import SCORE_COLUMNS
from vitrail.store.db.database import Cursor
from vitrail.vision.tree.coefficients import NAMES

_RATIOS = {
    "K1": ("c", "mc"),
    "K2": ("cr", "c"),
    "K3": ("ia", "cr"),
    "K12": ("cr", "mc"),
    "K23": ("ia", "c"),
    "K123_MC": ("ia", "mc"),
    "K123_PX": ("ia", "px"),
}
NUMBERS = {
    "shorter_side": "least(i.width, i.height)",
    **{name: f"i.{name.lower()}" for name in ("width", "height", "bytes", *SCORE_COLUMNS.values(), *NAMES)},
    **{name: f"coalesce(i.{a}::float8 / nullif(i.{b}, 0), 0)" for name, (a, b) in _RATIOS.items()},
}
"""Each numeric field of an image, as SQL over `images i`."""
OF_IMAGES = ("flags", "format", *NUMBERS)
IMAGE_PREFIX, METADATA_PREFIX = "image.", "metadata."

_CRAWLS, _FIRST_ROWS, _SPREAD_ROWS = 200, 5, 1000
_LARGEST_SAMPLED_ROW, _OF_A_LIST, _DEEPEST = 20_000, 50, 3


class Column(NamedTuple):
    """A place in a row's metadata."""

    path: tuple[str, ...]

    def sql(self, cursor: Cursor, arrow: str = "->") -> str:
        """Its JSON value in `list_rows r`, or with `->>` its text."""
        *outer, last = (literal(cursor, name) for name in self.path)
        return f"({' -> '.join(['r.metadata', *outer])} {arrow} {last})"


def literal(cursor: Cursor, value: object) -> str:
    """A value as SQL, for a statement that is run with parameters."""
    return cursor.mogrify("%s", [value]).decode().replace("%", "%%")


def find(cursor: Cursor, name: str, collection_id: int | None) -> str | Column:
    """The name of an image's field, or a column. Raises if there is neither, or both."""
    if name.removeprefix(IMAGE_PREFIX) in OF_IMAGES:
        if any_row(cursor, f"r.metadata ? {literal(cursor, name)}", collection_id, first_rows_only=True):
            raise InputError(
                "ambiguous_field",
                f"`{name}` is both a column of the list and a field of every image. "
                f"Write {METADATA_PREFIX}{name} or {IMAGE_PREFIX}{name.removeprefix(IMAGE_PREFIX)}.",
            )
        return name.removeprefix(IMAGE_PREFIX)
    bare = name.removeprefix(METADATA_PREFIX)
    paths = dict.fromkeys(
        [(name,), (bare,), tuple(bare.split(".", _DEEPEST)), tuple(name.split(".", _DEEPEST))]
    )
    for first_rows_only in (True, False):
        for column in map(Column, paths):
            if any_row(cursor, f"{column.sql(cursor)} IS NOT NULL", collection_id, first_rows_only):
                return column
    known = {field.casefold(): field for field in (*OF_IMAGES, *sampled_values(cursor, collection_id))}
    nearest = difflib.get_close_matches(bare.casefold(), known, 1) or [
        field for field in known if bare.casefold() in field
    ]
    hint = f"Did you mean `{known[nearest[0]]}`?" if nearest else "`vitrail fields` lists the fields."
    rows = "No row" if collection_id is None else "No row of the collection"
    raise InputError("unknown_field", f"{rows} has the field `{name}`. {hint}")


def any_row(cursor: Cursor, test: str, collection_id: int | None, first_rows_only: bool = False) -> bool:
    """Looking at the first rows of each crawl usually spares a scan of the table."""
    everywhere = f"(SELECT * FROM list_rows WHERE {_scope(collection_id)})"
    for rows in [_first_rows(collection_id)] + [everywhere] * (not first_rows_only):
        cursor.execute(f"SELECT FROM {rows} r WHERE {test} LIMIT 1", {})
        if cursor.rowcount:
            return True
    return False


def sampled_values(cursor: Cursor, collection_id: int | None) -> dict[str, Counter[str]]:
    """The values of each column, in rows from all over the collection and from each recent crawl."""
    held = f"list_rows WHERE {_scope(collection_id)} AND image_id IS NOT NULL"
    cursor.execute(
        f"""SELECT DISTINCT ON (crawl_id, position) metadata FROM (
                SELECT crawl_id, position, metadata FROM {_first_rows(collection_id)} first
                UNION ALL SELECT spread.* FROM (SELECT min(image_id), max(image_id) FROM {held}) ids,
                    generate_series(min, max, (max - min) / {_SPREAD_ROWS} + 1) start, LATERAL (
                        SELECT crawl_id, position, metadata FROM {held} AND image_id >= start
                        ORDER BY image_id LIMIT 2) spread
            ) r WHERE pg_column_size(metadata) < {_LARGEST_SAMPLED_ROW}"""
    )
    values: dict[str, Counter[str]] = defaultdict(Counter)
    for (metadata,) in cursor:
        for name, value in _flat(metadata):
            values[name].update(_texts(value))
    return values


def kinds(cursor: Cursor, values: Mapping[str, Sequence[str]]) -> dict[str, str]:
    """`number` or `date` for each column whose values mostly are that, and otherwise `text`."""
    pairs = [(name, value) for name, of_column in values.items() for value in of_column]
    cursor.execute(
        """SELECT name, CASE
               WHEN count(as_time(year_first(value, true))) > greatest(count(as_number(value)), count(*) / 2)
                   THEN 'date'
               WHEN count(as_number(value)) > count(*) / 2 THEN 'number' ELSE 'text' END AS kind
           FROM unnest(%s::text[], %s::text[]) pairs (name, value) GROUP BY name""",
        [[name for name, _ in pairs], [value for _, value in pairs]],
    )
    return dict.fromkeys(values, "text") | dict(cursor.fetchall())


def _scope(collection_id: int | None) -> str:
    return "true" if collection_id is None else f"collection_id = {collection_id:d}"


def _first_rows(collection_id: int | None) -> str:
    return f"""(SELECT first.* FROM
        (SELECT id FROM crawls WHERE {_scope(collection_id)} ORDER BY id DESC LIMIT {_CRAWLS}) recent,
        LATERAL (SELECT * FROM list_rows WHERE crawl_id = recent.id
                 ORDER BY position LIMIT {_FIRST_ROWS}) first)"""


def _flat(metadata: Mapping[str, Any], depth: int = _DEEPEST) -> Iterator[tuple[str, Any]]:
    for name, value in metadata.items():
        if isinstance(value, dict) and depth:
            yield from ((f"{name}.{inner}", found) for inner, found in _flat(value, depth - 1))
        else:
            yield name, value


def _texts(value: Any) -> Iterator[str]:
    for one in value[:_OF_A_LIST] if isinstance(value, list) else [value]:
        if isinstance(one, str | int | float) and one != "":
            yield str(one).lower() if isinstance(one, bool) else str(one)
