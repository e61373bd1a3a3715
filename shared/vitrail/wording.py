"""Pieces of the sentences that people read."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


def counted(count: int, singular: str, plural: str = "") -> str:
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"


def first_problem(error: "ValidationError") -> tuple[list[str], str]:
    """The path of the first invalid field, and a clause that says what is wrong with it."""
    problem = error.errors(include_url=False, include_input=False)[0]
    return [str(part) for part in problem["loc"]], problem["msg"].removeprefix("Value error, ").rstrip(".")
