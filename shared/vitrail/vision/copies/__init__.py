"""Finding edited copies.

`copy_key` finds candidates, `shortlist` ranks them by `signature` and `placement`, and `overlap` confirms a
pair with `keypoints` and `agreement`. `query` takes one image through all three steps.

`verdict` says whether a confirmed `pair` are duplicates or variants. It subtracts them (`alignment`, `tone`,
`differences`, `changes`), looks at what lies outside the shared part (`margins`), and weighs their `merits`.
`matchable` holds what is known of one image (`appearance`, `small_print`).
"""

from vitrail.vision.copies.matchable import FileFacts, Matchable, Original
from vitrail.vision.copies.query import (
    CANDIDATES_PER_PROBE,
    QUERY_PIXELS,
    Candidate,
    CopyQuery,
    find_overlap,
    near_identical,
    parts_of,
    same_pixels,
    warm_up,
)
from vitrail.vision.copies.shortlist import USUAL_NEIGHBOR
from vitrail.vision.copies.verdict import Relation, Verdict, judge, judge_query

__all__ = [
    "CANDIDATES_PER_PROBE",
    "QUERY_PIXELS",
    "USUAL_NEIGHBOR",
    "Candidate",
    "CopyQuery",
    "FileFacts",
    "Matchable",
    "Original",
    "Relation",
    "Verdict",
    "find_overlap",
    "judge",
    "judge_query",
    "near_identical",
    "parts_of",
    "same_pixels",
    "warm_up",
]
