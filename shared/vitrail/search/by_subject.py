"""Searching by subject: with an image, words or both, and with as much of the structure as is wanted."""

from dataclasses import dataclass

import numpy as np

from vitrail.context import Context
from vitrail.search.models import StoredSearch
from vitrail.search.query_image import QueryImage
from vitrail.store.catalog import images
from vitrail.store.catalog.selection import Selection
from vitrail.store.db.database import Cursor
from vitrail.store.index import keys, subject_keys
from vitrail.store.index.keys import Space, as_stored
from vitrail.store.index.nearest import Hit, KeyIndex
from vitrail.subject.actions import progress, stored_model
from vitrail.subject.model import Model
from vitrail.subject.models import SubjectStatus
from vitrail.vision.decode import THUMBNAIL_PIXELS, decode_thumbnail, thumbnail_of
from vitrail.vision.key import Key
from vitrail.vision.subject import DEFAULT_STRUCTURE
from vitrail.vision.subject.likeness import SubjectQuery

# Neither index ranks by the mixed score, so each proposes this many beyond twice what is asked for.
_SPARE_CANDIDATES = 100
# Below this weight, structure only reorders what the subject key finds.
_STRUCTURE_PROPOSES = 0.25


@dataclass(frozen=True)
class SubjectSearch:
    model: subject_keys.ModelRow
    query: SubjectQuery
    structure_space: Space
    structure_key: Key | None
    structure: float

    def nearest(self, cursor: Cursor, selection: Selection, depth: int) -> list[Hit]:
        """An image without a subject key is never found, unless structure alone counts."""
        by_subject = KeyIndex(cursor, self.model.space, selection)
        if self.structure_key is None:
            return by_subject.nearest(self.query.probe, depth)
        by_structure = KeyIndex(cursor, self.structure_space, selection)
        if self.structure == 1:
            return by_structure.nearest(self.structure_key, depth)
        proposed = by_subject.nearest(self.query.probe, 2 * depth + _SPARE_CANDIDATES)
        if self.structure >= _STRUCTURE_PROPOSES:
            proposed += by_structure.nearest(self.structure_key, 2 * depth + _SPARE_CANDIDATES)
        ids = list({hit.image_id for hit in proposed})
        subjects, structures = (
            keys.read(cursor, space, ids) for space in (self.model.space, self.structure_space)
        )
        if not (ids := sorted(subjects.keys() & structures.keys())):
            return []
        # In double precision, as paging needs a score not to depend on what it was computed with.
        mixed = (1 - self.structure) * self.query.scores(np.array([subjects[id_] for id_ in ids], np.float64))
        mixed += self.structure * (
            np.array([structures[id_] for id_ in ids], np.float64) @ self.structure_key
        )
        return sorted(map(Hit, (-mixed).round(7).tolist(), ids))[:depth]


def coverage(context: Context) -> SubjectStatus:
    """Raises an error that says how to turn the subject key on, if it is off."""
    _, model = stored_model(context)
    with context.database.transaction() as cursor:
        return progress(cursor, model)


def subject_search(context: Context, request: StoredSearch, image: QueryImage) -> SubjectSearch:
    model, row = stored_model(context)
    words = model.texts.key(request.text) if request.text else None
    space = image.spaces.search
    if not request.has_image:
        return SubjectSearch(row, SubjectQuery(None, words, model.center), space, None, 0)
    structure_key = image.search_key(request.color)
    query = SubjectQuery(_image_keys(context, model, row.space, image), words, model.center)
    structure = DEFAULT_STRUCTURE if request.structure is None else request.structure
    return SubjectSearch(row, query, space, structure_key, structure)


def _image_keys(context: Context, model: Model, space: Space, image: QueryImage) -> Key:
    """A query goes through a thumbnail too, so that a file gets the very key that it would be stored with."""
    if image.content is not None or image.box:
        return as_stored(model.images.keys([decode_thumbnail(thumbnail_of(image.picture(THUMBNAIL_PIXELS)))]))
    with context.database.transaction() as cursor:
        known = keys.read(cursor, space, image.ids)
        lacking = images.thumbnails(cursor, [image_id for image_id in image.ids if image_id not in known])
    for image_id, jpeg in lacking.items():
        known[image_id] = as_stored(model.images.keys([decode_thumbnail(jpeg)])[0])
    if not known:
        raise images.no_image(image.ids[0])
    return np.array([known[image_id] for image_id in sorted(known)])
