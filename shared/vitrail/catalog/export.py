"""The index as a file: a line for each source of each image."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from vitrail.catalog.images import MAX_SOURCES, as_source, source_content
from vitrail.catalog.models import MAX_PAGE, ExportRequest
from vitrail.context import Context
from vitrail.flags import SCORE_COLUMNS, as_columns
from vitrail.store.catalog import browsing, images, sources
from vitrail.store.catalog.selection import Selection, select
from vitrail.store.catalog.sources import SourceRow
from vitrail.store.index import keys, subject_keys
from vitrail.tables import arrow_type, csv_chunks, jsonl_chunks, parquet_chunks
from vitrail.vision.tree.coefficients import NAMES, RATIOS, Coefficients

# Each column with its type in Parquet.
_COLUMNS = {
    "id": "int64",
    **dict.fromkeys(("url", "collection"), "string"),
    "crawl": "int64",
    **dict.fromkeys(("item", "metadata", "format", "sha256"), "string"),
    **dict.fromkeys(("width", "height", "bytes"), "int64"),
    **{name: "double" if name in (*RATIOS, "M", "D") else "int64" for name in NAMES},
    "flags": "names",
    **dict.fromkeys(SCORE_COLUMNS.values(), "double"),
}

Line = dict[str, Any]


def export(context: Context, request: ExportRequest) -> Iterator[bytes]:
    """Pages are read as the file is consumed, each in a short transaction."""
    with context.database.transaction() as cursor:
        selection = select(cursor, request)
        model = subject_keys.active_model(cursor) if request.keys else None
    lines = _lines(context, selection, browsing.ORDERS[request.order], request.keys, model)
    key_columns = [
        *(("key_version", "key") if request.keys else ()),
        *(("subject_model", "subject_key") if model else ()),
    ]
    if request.type == "parquet":
        return _parquet_chunks(lines, key_columns)
    if request.type == "csv":
        return csv_chunks([*_COLUMNS, *key_columns], lines)
    return jsonl_chunks(lines)


def _lines(
    context: Context,
    selection: Selection,
    order: browsing.Order,
    with_keys: bool,
    model: subject_keys.ModelRow | None,
) -> Iterator[Line]:
    after = None
    while True:
        with context.database.transaction() as cursor:
            places = browsing.page(cursor, selection, order, after, MAX_PAGE)
            ids = [int(place[-1]) for place in places]
            found = images.by_id(cursor, ids)
            space = keys.active(cursor).search
            stored = keys.read(cursor, space, ids) if with_keys else {}
            subjects = keys.read(cursor, model.space, ids) if model else {}
            rows = defaultdict(list)
            for row in sources.of_images(cursor, ids, selection, MAX_SOURCES):
                rows[row.image_id].append(row)
        for image in (found[id_] for id_ in ids if id_ in found):
            shared = {name: getattr(image, name) for name in ("format", "width", "height", "bytes")}
            shared |= {"sha256": image.digest.hex(), **Coefficients(*image.counts).as_dict()}
            shared |= as_columns(image.scores)
            if image.id in stored:
                shared |= {"key_version": space.version, "key": stored[image.id]}
            if model:
                shared |= {"subject_model": model.name, "subject_key": subjects.get(image.id)}
            written = set()
            for source in map(as_source, _with_the_rest(context, selection, rows[image.id])):
                if (content := source_content(source)) not in written:
                    written.add(content)
                    yield {"id": image.id, **dict(source), **shared}
        if len(places) < MAX_PAGE:
            return
        after = places[-1]


def _with_the_rest(context: Context, selection: Selection, rows: list[SourceRow]) -> Iterator[SourceRow]:
    """An image's first rows, then any that did not fit among them."""
    yield from rows
    while len(rows) >= MAX_SOURCES:
        last = rows[-1]
        with context.database.transaction() as cursor:
            rows = sources.of_image_after(
                cursor, last.image_id, selection, (last.crawl, last.position), MAX_PAGE
            )
        yield from rows


def _parquet_chunks(lines: Iterable[Line], key_columns: list[str]) -> Iterator[bytes]:
    import pyarrow as pa

    vector = pa.list_(pa.float32())
    types = {"key_version": pa.int16(), "key": vector, "subject_model": pa.string(), "subject_key": vector}
    schema = pa.schema(
        {name: arrow_type(kind) for name, kind in _COLUMNS.items()}
        | {name: types[name] for name in key_columns}
    )
    # Lists differ in their columns, so metadata is JSON text.
    flat = (line | {"metadata": json.dumps(line["metadata"], ensure_ascii=False)} for line in lines)
    return parquet_chunks(schema, flat)
