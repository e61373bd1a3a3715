"""Cursors: the place where a page ended, as text."""

from pydantic import FiniteFloat, TypeAdapter, ValidationError

from vitrail.errors import InputError
from vitrail.fields import Id

_NUMBERS = TypeAdapter(tuple[Id | FiniteFloat, ...])


def write_cursor(place: tuple[float, ...]) -> str:
    return "_".join(map(repr, place))


def read_cursor(cursor: str | None, length: int) -> tuple[float, ...] | None:
    if cursor is None:
        return None
    try:
        place = _NUMBERS.validate_python(cursor.split("_"))
    except ValidationError:
        place = ()
    if len(place) != length:
        raise InputError("bad_cursor", "The cursor must be the `next` of an earlier page of this request.")
    return place
