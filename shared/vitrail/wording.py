"""Pieces of the sentences that people read."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError

# By the type of pydantic's error, or the start of it. Pydantic's own words are meant for programmers.
_PROBLEMS = {
    "missing": "is needed",
    "extra_forbidden": "is not known",
    "string_too_short": "must not be empty",
    "string_too_long": "must be at most {max_length:,} characters long",
    "string_pattern": "is not in the right form",
    "string": "must be text",
    "too_short": "must have at least {min_length:,} values",
    "too_long": "must have at most {max_length:,} values",
    "greater_than_equal": "must be at least {ge}",
    "greater_than": "must be more than {gt}",
    "less_than_equal": "must be at most {le}",
    "less_than": "must be less than {lt}",
    "literal": "must be {expected}",
    "int": "must be a whole number",
    "float": "must be a number",
    "finite": "must be a number",
    "bool": "must be true or false",
    "date": "must be a date, such as 2024-05-31",
    "list": "must be a list",
    "tuple": "must be a list",
    "dict": "must be an object",
    "model": "must be an object",
}


def counted(count: int, singular: str, plural: str = "") -> str:
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"


def problems(error: "ValidationError") -> Iterator[tuple[list[str], str]]:
    """The path of each invalid field, and a clause that says what is wrong with it."""
    for problem in error.errors(include_url=False, include_input=False):
        kind, details = problem["type"], problem.get("ctx", {})
        if kind == "too_short" and details["min_length"] == 1:
            kind = "string_too_short"
        words = next((words for start, words in _PROBLEMS.items() if kind.startswith(start)), None)
        own = problem["msg"].removeprefix("Value error, ").rstrip(".")
        path = [str(part) for part in problem["loc"] if part != "[key]"]
        yield path, words.format(**details) if words else own


def first_problem(error: "ValidationError") -> tuple[list[str], str]:
    return next(problems(error))
