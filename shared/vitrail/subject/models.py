"""What people are told of subject keys."""

from pydantic import BaseModel, Field


class SubjectStatus(BaseModel):
    model: str | None = Field(None, description="Null while search by subject is off.")
    collections: list[str] | None = Field(None, description="Those that get subject keys. Null for all.")
    images: int = Field(0, description="Images that have a subject key. Only those are found by subject.")
    share: float = Field(0, description="Their share of the whole index, from 0 to 1.")
    pending: int = Field(0, description="Images that have yet to get one.")
    seconds_left: float | None = Field(None, description="At the present pace.")
