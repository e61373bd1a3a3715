"""What people are told of a background job."""

from datetime import datetime

from pydantic import BaseModel, Field

from vitrail.store.jobs.jobs import JobRow, Kind, State

_TITLES = {
    Kind.DUPLICATES: "Finding duplicates",
    Kind.CLASSES: "Applying classes",
    Kind.RANKING: "Ranking",
    Kind.INDEX: "Building the search index",
    Kind.REKEY: "Moving to a new key version",
    Kind.FLAGS: "Flagging earlier images",
    Kind.OBJECTS: "Preparing images for objects",
    Kind.OBJECTS_OFF: "Freeing the space of objects",
    Kind.SUBJECT: "Computing subject keys",
    Kind.OVERVIEW: "Making an overview",
    Kind.SYNC: "Completing a sync",
    Kind.DATASET: "Preparing a data set",
    Kind.CLEANUP: "Deleting kept images",
    Kind.KEPT_CHECK: "Checking kept images",
}


class BackgroundJob(BaseModel):
    id: int
    kind: Kind
    title: str
    subject: int = Field(description="What it works on, such as the id of a duplicates job.")
    collection: str | None
    state: State
    error: str | None
    stage: str
    stage_began_at: datetime
    done: int = Field(description="Progress through the stage.")
    total: int = Field(description="0 if the size of the stage is not known.")
    seconds_left: float | None = Field(description="Of the stage, at the present pace, if it moves.")
    workers: list[str] = Field(description="The worker of each process that is on it now.")


def present(row: JobRow) -> BackgroundJob:
    # A total is an estimate from the start of the stage, and the work may have grown since.
    total = row.total and max(row.total, row.done)
    return BackgroundJob(**row._replace(total=total)._asdict(), title=_TITLES[row.kind])
