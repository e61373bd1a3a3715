"""Ways to send many rows in one statement."""

import csv
import io
from collections.abc import Iterable, Sequence

from vitrail.store.db.database import Cursor

_CHUNK_BYTES = 2**18


def as_arrays(rows: Iterable[Sequence[object]]) -> list[list[object]]:
    """One array parameter per column, for `unnest`."""
    return [list(column) for column in zip(*rows, strict=True)]


def as_literal(ids: Iterable[int | str]) -> str:
    """An array of numbers or UUIDs, which need no quotes.

    PostgreSQL parses a literal several times faster than the ARRAY[...] that psycopg2 makes of a list.
    """
    return "{" + ",".join(map(str, ids)) + "}"


def copy_csv(cursor: Cursor, target: str, rows: Iterable[Sequence[object]], *, never_null: str) -> None:
    """COPY into `target`. Empty text is stored as null, except in the columns `never_null`."""
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    statement = f"COPY {target} FROM STDIN (FORMAT csv, FORCE_NOT_NULL ({never_null}))"
    cursor.copy_expert(statement, io.BytesIO(text.getvalue().encode()), size=_CHUNK_BYTES)


def copy_binary(cursor: Cursor, target: str, rows: Iterable[Sequence[bytes]]) -> None:
    """COPY values in PostgreSQL's binary form. Escaping a file as text costs more than storing it."""
    pieces = [b"PGCOPY\n\xff\r\n\0" + bytes(8)]
    for row in rows:
        pieces.append(len(row).to_bytes(2))
        for value in row:
            pieces += len(value).to_bytes(4), value
    stream = io.BytesIO(b"".join([*pieces, b"\xff\xff"]))
    cursor.copy_expert(f"COPY {target} FROM STDIN (FORMAT binary)", stream, size=_CHUNK_BYTES)
