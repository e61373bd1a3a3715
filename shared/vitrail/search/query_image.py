"""What a search or a comparison starts from, whichever way it was named."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from vitrail.context import Context
from vitrail.errors import InputError, NotFoundError
from vitrail.search.scores import weighted
from vitrail.store.catalog import images
from vitrail.store.index import keys
from vitrail.store.index.keys import Space, Spaces
from vitrail.vision.copies import QUERY_PIXELS, CopyQuery, FileFacts, Matchable, Original
from vitrail.vision.decode import Box, Picture, decode
from vitrail.vision.describe import Description
from vitrail.vision.key import Key
from vitrail.vision.key.coefficient_key import coefficient_key
from vitrail.vision.versions import key_version


@dataclass
class QueryImage:
    """A file's content, or else stored images. With a box, only that part of one image."""

    context: Context
    spaces: Spaces
    content: bytes | None = None
    ids: tuple[int, ...] = ()
    box: Box | None = None

    def search_key(self, color: float | None) -> Key:
        return weighted(self.plain_search_key(), color)

    def plain_search_key(self) -> Key:
        """As the index would hold it."""
        return self._key(self.spaces.search, lambda image: image.key)

    def coefficient_key(self) -> Key:
        return self._key(self.spaces.coefficient, lambda image: coefficient_key(image.coefficients))

    def _key(self, space: Space, of: Callable[[Description], Key]) -> Key:
        """That of several images is their mean."""
        if self.content is not None or self.box:
            return keys.as_stored(of(self.description))
        with self.context.database.transaction() as cursor:
            stored = keys.read(cursor, space, self.ids)
        if not self.ids:
            raise NotFoundError("unknown_item", "The item has just been deleted.")
        if missing := set(self.ids) - stored.keys():
            raise images.no_image(min(missing))
        return np.asarray(np.mean(list(stored.values()), axis=0), np.float32)

    def picture(self, pixels: int) -> Picture:
        return decode(self.file, pixels=pixels, box=self.box)

    def copy_query(self) -> CopyQuery:
        return key_version(self.spaces.copy.version).copy_query(self.matchable.picture)

    @cached_property
    def matchable(self) -> Matchable:
        """The image, or its box, with what is known of the file that it is from."""
        if self.content is None and not self.box:
            return Matchable.from_thumbnail(self.file, self._original())
        picture = self.picture(QUERY_PIXELS)
        original = self._original() if self.content is None else FileFacts.of(picture, self.content)
        if self.box:
            left, top, right, bottom = self.box
            width, height = original.width * (right - left), original.height * (bottom - top)
            original = FileFacts(math.ceil(width), math.ceil(height))
        return Matchable(picture, original)

    def _original(self) -> Original:
        with self.context.database.transaction() as cursor:
            return images.get(cursor, self.ids[0])

    @cached_property
    def description(self) -> Description:
        return key_version(self.spaces.search.version).describe(decode(self.file, box=self.box))

    @cached_property
    def file(self) -> bytes:
        """Originals are not kept, so a stored image's thumbnail stands in."""
        if self.content is not None:
            return self.content
        if len(self.ids) > 1:
            raise InputError("several_images", f"A box needs one image, and this query has {len(self.ids)}.")
        with self.context.database.transaction() as cursor:
            return images.thumbnail(cursor, self.ids[0])

    def each(self) -> list["QueryImage"]:
        if len(self.ids) < 2 or self.box:
            return [self]
        return [QueryImage(self.context, self.spaces, ids=(image_id,)) for image_id in self.ids]
