"""Finding a picture inside another, by local features.

`detector` and `descriptors` find and describe keypoints, and `features` compresses them. `postings` indexes
those, and `voting` turns their matches into candidates. `alignment` lays the query on a candidate, and
`confirmation` compares the two in `blocks` of pixels. `query` takes one image through all of it.
`insets` says what an appearance means to a duplicates job.
"""

from vitrail.vision.objects.confirmation import Appearance
from vitrail.vision.objects.query import (
    CLOSER_PIXELS,
    NEIGHBORS,
    QUERY_PIXELS,
    ObjectQuery,
    has_small_pictures,
    thumbnail_features,
    warm_up,
    without_lookalikes,
)
from vitrail.vision.objects.voting import Candidate, is_crowded

__all__ = [
    "CLOSER_PIXELS",
    "NEIGHBORS",
    "QUERY_PIXELS",
    "Appearance",
    "Candidate",
    "ObjectQuery",
    "has_small_pictures",
    "is_crowded",
    "thumbnail_features",
    "warm_up",
    "without_lookalikes",
]
