"""The key versions that this release can compute.

Any change to what `describe` puts in a key is a new version. The one before stays here, with its code,
so that an index goes on answering until `vitrail rekey` has moved it.
"""

from collections.abc import Callable
from typing import NamedTuple

from vitrail.errors import UnavailableError
from vitrail.vision.copies import CopyQuery
from vitrail.vision.copies.copy_key import COPY_KEY_DIMENSIONS
from vitrail.vision.decode import Picture
from vitrail.vision.describe import Description, describe
from vitrail.vision.key import KEY_DIMENSIONS, KEY_VERSION


class KeyVersion(NamedTuple):
    dimensions: int
    copy_dimensions: int
    describe: Callable[[Picture], Description]
    copy_query: Callable[[Picture], CopyQuery]


KEY_VERSIONS = {KEY_VERSION: KeyVersion(KEY_DIMENSIONS, COPY_KEY_DIMENSIONS, describe, CopyQuery)}


def key_version(number: int) -> KeyVersion:
    if number not in KEY_VERSIONS:
        raise UnavailableError(
            "unknown_key_version", f"The index uses key version {number}, which this Vitrail cannot compute."
        )
    return KEY_VERSIONS[number]
