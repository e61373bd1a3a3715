"""Finding edited copies.

`copy_key` finds candidates, `signature` and `placement` shortlist them, and `overlap` confirms a pair with
`keypoints` and `agreement`. `query` takes one image through all three steps.
"""

from vitrail.vision.copies.query import (
    CANDIDATES_PER_PROBE,
    QUERY_PIXELS,
    SHORTLIST_LENGTH,
    Candidate,
    CopyQuery,
    Matchable,
    find_overlap,
    near_identical,
    same_pixels,
    warm_up,
)

__all__ = [
    "CANDIDATES_PER_PROBE",
    "QUERY_PIXELS",
    "SHORTLIST_LENGTH",
    "Candidate",
    "CopyQuery",
    "Matchable",
    "find_overlap",
    "near_identical",
    "same_pixels",
    "warm_up",
]
