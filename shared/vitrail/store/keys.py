"""The three tables of keys, and reading them by image."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vitrail.store.database import Cursor
from vitrail.vision.coefficients import KEY_NAMES
from vitrail.vision.copies import Candidate
from vitrail.vision.copy_key import COPY_KEY_DIMENSIONS, COPY_KEY_VERSION
from vitrail.vision.key import KEY_DIMENSIONS, KEY_VERSION, Key


class Space(NamedTuple):
    """Keys that can be compared with each other."""

    table: str
    version: int
    dimensions: int
    operator: str
    """pgvector's distance: `<#>` is the inner product negated, `<->` is Euclidean."""
    operator_class: str
    effort: float
    """How widely its indexes are searched, next to those of the search key."""

    @property
    def column(self) -> str:
        return f"key::halfvec({self.dimensions})"


SEARCH = Space("search_keys", KEY_VERSION, KEY_DIMENSIONS, "<#>", "halfvec_ip_ops", 1)
COPY = Space("copy_keys", COPY_KEY_VERSION, COPY_KEY_DIMENSIONS, "<#>", "halfvec_ip_ops", 0.4)
COEFFICIENT = Space("coefficient_keys", KEY_VERSION, len(KEY_NAMES), "<->", "halfvec_l2_ops", 0.4)
SPACES = (SEARCH, COEFFICIENT, COPY)


def read(cursor: Cursor, space: Space, ids: Sequence[int]) -> dict[int, Key]:
    cursor.execute(
        f"SELECT image_id, halfvec_send(key) FROM {space.table} WHERE image_id = ANY(%s) AND version = %s",
        [list(ids), space.version],
    )
    return {image_id: _vector(sent) for image_id, sent in cursor}


def copy_candidates(cursor: Cursor, ids: Sequence[int]) -> list[Candidate]:
    cursor.execute(
        """SELECT id, halfvec_send(key), signature, width, height
           FROM copy_keys JOIN images ON id = image_id
           WHERE image_id = ANY(%s) AND version = %s ORDER BY id""",
        [list(ids), COPY.version],
    )
    return [Candidate(id_, _vector(key), bytes(signature), *size) for id_, key, signature, *size in cursor]


def as_stored(key: Key) -> Key:
    """The key at the precision that PostgreSQL holds it in."""
    return key.astype(np.float16).astype(np.float32)


def _vector(sent: memoryview) -> Key:
    return np.frombuffer(sent, ">f2", offset=4).astype(np.float32)
