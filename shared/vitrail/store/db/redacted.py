"""The database as a reader sees it: secrets are hidden in every text and JSON value that a query returns."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from psycopg2 import STRING
from psycopg2.extensions import STRINGARRAY, new_array_type, new_type, register_type
from psycopg2.extras import register_default_json, register_default_jsonb

from vitrail.redaction import Redaction
from vitrail.store.db.database import Cursor, Database


class RedactedDatabase(Database):
    """Shares the connections of `database`. What is read through it must not be stored or fetched."""

    def __init__(self, database: Database, redaction: Redaction) -> None:
        self._database = database
        self._redaction = redaction
        self._text = new_type(STRING.values, "REDACTED", lambda text, _: redaction.apply(text))
        self._texts = new_array_type(STRINGARRAY.values, "REDACTED_ARRAY", self._text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._database, name)

    @contextmanager
    def transaction(self, *arguments: Any, **options: Any) -> Iterator[Cursor]:
        with self._database.transaction(*arguments, **options) as cursor:
            cursor.redaction = self._redaction
            register_type(self._text, cursor)
            register_type(self._texts, cursor)
            register_default_json(cursor, loads=self._read_json)
            register_default_jsonb(cursor, loads=self._read_json)
            yield cursor

    def _read_json(self, text: str) -> Any:
        return self._redaction.apply(json.loads(text))
