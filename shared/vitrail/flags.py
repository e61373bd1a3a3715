"""The names of the flags, which mark images that a data set is usually better without."""

from collections.abc import Mapping
from typing import Literal, TypeAlias, get_args

Flag: TypeAlias = Literal["blurry", "dark", "washed_out", "blank", "tiny", "odd_shape", "placeholder"]
FLAGS: tuple[Flag, ...] = get_args(Flag)

SCORE_COLUMNS = {flag: f"{flag}_score" for flag in FLAGS}
"""What each flag's score is called in the database, in exports and in `where`."""

THRESHOLD = 0.5
"""Scores run from 0 to 1. An image has a flag from this score on."""

Scores: TypeAlias = Mapping[Flag, float]


def flags_of(scores: Scores) -> list[Flag]:
    return [flag for flag in FLAGS if scores.get(flag, 0) >= THRESHOLD]


def as_columns(scores: Scores) -> dict[str, object]:
    """An image's flags and scores in a row of an export."""
    return {"flags": flags_of(scores)} | {column: scores.get(flag) for flag, column in SCORE_COLUMNS.items()}
