"""Filters as SQL, over `list_rows r` and `images i`."""

import json
from dataclasses import dataclass, field

from vitrail.errors import InputError
from vitrail.filters import Filters
from vitrail.net.urls import parse_host_or_url
from vitrail.store.catalog import collections, conditions, flags
from vitrail.store.classes import classes
from vitrail.store.crawl import crawls
from vitrail.store.db.database import Cursor
from vitrail.store.overview import groups

# A filter's name and its condition, in which the filter's value goes by the same name.
_ON_ROWS = {
    "collection": "r.collection_id = %(collection)s",
    "crawl": "r.crawl_id = %(crawl)s",
    "host": "r.host = %(host)s",
    "q": "row_words(r.url, r.item, r.metadata) @@ plainto_tsquery('simple', spaced_words(%(q)s))",
}
# The word index holds signatures, so a row that it finds is tested again without its secrets.
_ROW_TEXT = "concat_ws(' ', r.item, r.url, jsonb_path_query_array(r.metadata, '$.*'))"
_IN_VISIBLE_WORDS = f"""CASE WHEN {_ROW_TEXT} !~ '[=@]|%%[0-9]|/s--|//[^/ ]*:' THEN true ELSE
    to_tsvector('simple', spaced_words(regexp_replace(left({_ROW_TEXT}, 50000), %(unsearchable)s, ' ', 'gi')))
    @@ plainto_tsquery('simple', spaced_words(%(q)s)) END"""
_CLASS_MEMBERS = "SELECT image_id AS id FROM class_members WHERE class_id IN %(in_class)s"
_ON_IMAGES = {
    "in_class": f"i.id IN ({_CLASS_MEMBERS})",
    "min_width": "i.width >= %(min_width)s",
    "max_width": "i.width <= %(max_width)s",
    "min_height": "i.height >= %(min_height)s",
    "max_height": "i.height <= %(max_height)s",
    "orientation": "orientation(i.width, i.height) = %(orientation)s",
    "format": "i.format = %(format)s",
}


@dataclass(frozen=True)
class Selection:
    """The images that pass some filters. Its SQL takes `values` as named parameters."""

    on_rows: list[str] = field(default_factory=list)
    on_images: list[str] = field(default_factory=list)
    values: dict[str, object] = field(default_factory=dict)
    by_text: bool = False
    """It filters by words or metadata, whose indexes give rows in no order."""
    by_scan: bool = False
    """No index serves those filters, so finding all the rows that pass means reading the table."""
    listed: str | None = None
    """A query for the `id` of each image in the class or group that it is limited to."""

    @property
    def takes_all(self) -> bool:
        return not (self.on_rows or self.on_images)

    @property
    def row_condition(self) -> str:
        return " AND ".join(["r.image_id IS NOT NULL", *self.on_rows])

    @property
    def image_condition(self) -> str:
        return " AND ".join(self.on_images) or "true"

    def passes(self, image_id: str) -> str:
        """A test of one image. OFFSET 0 is an optimization fence, so the planner looks up just that image."""
        tests = []
        if self.on_images:
            tests.append(f"images WHERE id = {image_id} OFFSET 0) i WHERE {self.image_condition}")
        if self.on_rows:
            tests.append(f"list_rows WHERE image_id = {image_id} OFFSET 0) r WHERE {self.row_condition}")
        return " AND ".join(f"EXISTS (SELECT FROM (SELECT * FROM {test})" for test in tests) or "true"

    def members(self) -> str:
        """A query for the `image_id` of each passing image. An image may come more than once."""
        if not self.on_rows:
            return f"SELECT i.id AS image_id FROM images i WHERE {self.image_condition}"
        join = "JOIN images i ON i.id = r.image_id" if self.on_images else ""
        both = f"{self.row_condition} AND {self.image_condition}"
        return f"SELECT r.image_id FROM list_rows r {join} WHERE {both}"


def select(cursor: Cursor, filters: Filters) -> Selection:
    """Raises `NotFoundError` for a collection or crawl that does not exist."""
    values = {name: getattr(filters, name) for name in (*_ON_ROWS, *_ON_IMAGES)}
    if filters.collection:
        values["collection"] = collections.find(cursor, filters.collection)
    if filters.in_class:
        values["in_class"] = classes.named(cursor, filters.in_class, values["collection"])
    if filters.crawl is not None:
        crawls.get(cursor, filters.crawl)
    if filters.host:
        values["host"] = parse_host_or_url(filters.host).host
    if filters.format:
        values["format"] = conditions.format_name(filters.format)
    if not (filters.q or "").strip():
        values["q"] = None

    on_rows = [condition for name, condition in _ON_ROWS.items() if values[name] is not None]
    on_images = [condition for name, condition in _ON_IMAGES.items() if values[name] is not None]
    listed = _CLASS_MEMBERS if filters.in_class else None
    if filters.group:
        if not filters.collection:
            raise InputError(
                "invalid_request", "A group belongs to a collection, so name the collection too."
            )
        listed = groups.members(cursor, values["collection"], filters.group)
        on_images.append(f"i.id IN ({listed})")
    if filters.flag:
        on_images.append(flags.has_any(filters.flag))
    if filters.without_flag:
        on_images.append(flags.has_none(filters.without_flag))
    if values["q"] and cursor.redaction and cursor.redaction.unsearchable:
        values["unsearchable"] = cursor.redaction.unsearchable
        on_rows.append(_IN_VISIBLE_WORDS)
    for number, pair in enumerate(filters.metadata):
        name, _, text = pair.partition("=")
        values[f"metadata_{number}"] = [
            f"{{{json.dumps(name)}: {form}}}" for form in conditions.json_forms(text)
        ]
        on_rows.append(f"r.metadata @> ANY (%(metadata_{number})s::jsonb[])")
    by_text, by_scan = bool(values["q"] or filters.metadata), False
    for condition in filters.where:
        test = conditions.as_sql(cursor, condition, values["collection"])
        (on_rows if test.on_rows else on_images).append(test.sql)
        by_text |= test.indexed
        by_scan |= test.on_rows and not test.indexed
    return Selection(on_rows, on_images, values, by_text or by_scan, by_scan and not by_text, listed)
