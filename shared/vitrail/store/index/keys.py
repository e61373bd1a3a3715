"""The three tables of keys, and reading them by image."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vitrail.store.db.bulk import as_literal
from vitrail.store.db.database import Cursor
from vitrail.store.index import halfvec, key_versions
from vitrail.vision.copies import Candidate
from vitrail.vision.copies.signature import SIGNATURE_BYTES
from vitrail.vision.key import Key
from vitrail.vision.key.coefficient_key import KEY_NAMES
from vitrail.vision.objects.features import BITS, FEATURE_VERSION
from vitrail.vision.versions import key_version

SEARCH_KEYS = "search_keys"
COEFFICIENT_KEYS = "coefficient_keys"


class Space(NamedTuple):
    """Keys that can be compared with each other."""

    number: int
    """Tells it from every other space, of any version."""
    table: str
    version: int
    dimensions: int
    euclidean: bool = False
    """Otherwise the distance is the inner product, negated."""
    effort: float = 1
    """How much of its index a search reads, relative to the search key's."""

    @property
    def operator(self) -> str:
        return "<->" if self.euclidean else "<#>"

    def distance(self, query: Key, key: Key) -> float:
        """What PostgreSQL computes for these two."""
        return float(np.linalg.norm(query - key) if self.euclidean else -(query @ key))

    def score(self, distance: float) -> float:
        """1 for equal keys, less for others. Stored keys carry three digits, and so do scores."""
        likeness = 1 / (1 + distance) if self.euclidean else -distance
        return round(min(max(likeness, -1.0), 1.0), 3)


OBJECTS = Space(4, "object_keys", FEATURE_VERSION, BITS)
"""An image has many keys here, its local features. They are in one row, and segments count them as one."""


class Spaces(NamedTuple):
    """The three kinds of key, of one version."""

    search: Space
    coefficient: Space
    copy: Space


def spaces(version: int) -> Spaces:
    computed = key_version(version)
    return Spaces(
        Space(100 * version + 1, SEARCH_KEYS, version, computed.dimensions),
        Space(100 * version + 2, COEFFICIENT_KEYS, version, len(KEY_NAMES), euclidean=True, effort=0.3),
        Space(100 * version + 3, "copy_keys", version, computed.copy_dimensions),
    )


def active(cursor: Cursor) -> Spaces:
    """Those that searches use."""
    return spaces(key_versions.in_use(cursor)[0])


def in_use(cursor: Cursor) -> list[Space]:
    """Those that new images get keys in."""
    return [space for version in key_versions.in_use(cursor) for space in spaces(version)]


def read(cursor: Cursor, space: Space, ids: Sequence[int]) -> dict[int, Key]:
    cursor.execute(
        f"SELECT image_id, halfvec_send(key) FROM {space.table} WHERE image_id = ANY(%s) AND version = %s",
        [list(ids), space.version],
    )
    return {image_id: halfvec.unpack(sent) for image_id, sent in cursor}


def copy_candidates(cursor: Cursor, space: Space, ids: Sequence[int]) -> list[Candidate]:
    """They come as one value, since a row each takes several times as long to read."""
    cursor.execute(
        """SELECT string_agg(int8send(id) || int4send(width) || int4send(height) || signature
                             || halfvec_send(key), '' ORDER BY id)
           FROM copy_keys JOIN images ON id = image_id WHERE image_id = ANY(%s::bigint[]) AND version = %s""",
        [as_literal(ids), space.version],
    )
    facts = [("id", ">i8"), ("width", ">i4"), ("height", ">i4"), ("signature", f"V{SIGNATURE_BYTES}")]
    rows = np.frombuffer(cursor.fetchone()[0] or b"", [*facts, *halfvec.layout(space.dimensions)])
    return [
        Candidate(id_, key, signature, width, height)
        for (id_, width, height, signature), key in zip(
            rows[[name for name, _ in facts]].tolist(), rows["key"].astype(np.float32), strict=True
        )
    ]


def as_stored(key: Key) -> Key:
    """The key at the precision that PostgreSQL holds it in."""
    return key.astype(np.float16).astype(np.float32)
