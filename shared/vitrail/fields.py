"""Field types that requests share."""

from typing import Annotated

from pydantic import AfterValidator, Field, StringConstraints


def _storable(text: str) -> str:
    if "\0" in text:
        raise ValueError("must not hold a NUL character")
    return text


# The length limit also makes pydantic refuse lone surrogates, which PostgreSQL cannot store.
Text = Annotated[str, StringConstraints(max_length=16_384), AfterValidator(_storable)]
Name = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200), AfterValidator(_storable)
]
Id = Annotated[int, Field(ge=0, lt=2**63)]
