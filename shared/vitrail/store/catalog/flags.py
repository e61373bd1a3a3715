"""Flags and their scores, as SQL over `images i`."""

from collections.abc import Collection, Mapping

from vitrail.flags import FLAGS, SCORE_COLUMNS, THRESHOLD, Scores
from vitrail.store.db.bulk import as_arrays
from vitrail.store.db.database import Cursor

SCORES = {flag: f"i.{column}" for flag, column in SCORE_COLUMNS.items()}

NAMES = "array_remove(ARRAY[{}], NULL)".format(
    ", ".join(f"CASE WHEN {score} >= {THRESHOLD} THEN '{flag}' END" for flag, score in SCORES.items())
)
"""An image's flags, as `text[]`."""

COLUMNS = ", ".join(SCORE_COLUMNS.values())

UNSCORED = "i.blurry_score IS NULL"

BLUR = "coalesce(i.blurry_score, 0.25)"
"""To sort by. An image that has no score yet is neither among the sharpest nor among the blurriest."""


def has_any(flags: Collection[str]) -> str:
    """Whether it has one of these flags, where `any` stands for all. The first test matches an index."""
    if "any" in flags:
        return _reaches_threshold(FLAGS)
    return f"({_reaches_threshold(FLAGS)} AND {_reaches_threshold(flags)})"


def has_none(flags: Collection[str]) -> str:
    return f"({has_any(flags)}) IS NOT TRUE"


def as_values(scores: Scores) -> list[float]:
    """In the order of `COLUMNS`."""
    return [scores.get(flag, 0) for flag in FLAGS]


def any_unscored(cursor: Cursor) -> bool:
    cursor.execute(f"SELECT FROM images i WHERE {UNSCORED} ORDER BY id LIMIT 1")
    return bool(cursor.rowcount)


def store(cursor: Cursor, scores: Mapping[int, Scores]) -> None:
    cursor.execute(
        f"""UPDATE images SET ({COLUMNS}) = ({", ".join(f"new.{flag}" for flag in FLAGS)})
            FROM unnest(%s::bigint[]{", %s::float8[]" * len(FLAGS)}) new (id, {", ".join(FLAGS)})
            WHERE images.id = new.id""",
        as_arrays((image_id, *as_values(one)) for image_id, one in scores.items()),
    )


def _reaches_threshold(flags: Collection[str]) -> str:
    return f"greatest({', '.join(score for flag, score in SCORES.items() if flag in flags)}) >= {THRESHOLD}"
