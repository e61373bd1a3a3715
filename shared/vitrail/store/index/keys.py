"""The three tables of keys, and reading them by image."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vitrail.store.db.database import Cursor
from vitrail.store.index import key_versions
from vitrail.vision.copies import Candidate
from vitrail.vision.key import Key
from vitrail.vision.key.coefficient_key import KEY_NAMES
from vitrail.vision.versions import key_version

SEARCH_KEYS = "search_keys"
COEFFICIENT_KEYS = "coefficient_keys"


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


class Spaces(NamedTuple):
    """The three kinds of key, of one version."""

    search: Space
    coefficient: Space
    copy: Space


def spaces(version: int) -> Spaces:
    computed = key_version(version)
    return Spaces(
        Space(SEARCH_KEYS, version, computed.dimensions, "<#>", "halfvec_ip_ops", 1),
        Space(COEFFICIENT_KEYS, version, len(KEY_NAMES), "<->", "halfvec_l2_ops", 0.4),
        Space("copy_keys", version, computed.copy_dimensions, "<#>", "halfvec_ip_ops", 0.8),
    )


def active(cursor: Cursor) -> Spaces:
    """Those that searches use."""
    return spaces(key_versions.in_use(cursor)[0])


def read(cursor: Cursor, space: Space, ids: Sequence[int]) -> dict[int, Key]:
    cursor.execute(
        f"SELECT image_id, halfvec_send(key) FROM {space.table} WHERE image_id = ANY(%s) AND version = %s",
        [list(ids), space.version],
    )
    return {image_id: _vector(sent) for image_id, sent in cursor}


def copy_candidates(cursor: Cursor, space: Space, ids: Sequence[int]) -> list[Candidate]:
    cursor.execute(
        """SELECT id, halfvec_send(key), signature, width, height
           FROM copy_keys JOIN images ON id = image_id
           WHERE image_id = ANY(%s) AND version = %s ORDER BY id""",
        [list(ids), space.version],
    )
    return [Candidate(id_, _vector(key), bytes(signature), *size) for id_, key, signature, *size in cursor]


def as_stored(key: Key) -> Key:
    """The key at the precision that PostgreSQL holds it in."""
    return key.astype(np.float16).astype(np.float32)


def _vector(sent: memoryview) -> Key:
    return np.frombuffer(sent, ">f2", offset=4).astype(np.float32)
