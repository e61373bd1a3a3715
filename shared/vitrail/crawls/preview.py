"""A look at the start of a list, so that people can choose its columns before anything is fetched."""

from itertools import groupby, islice
from typing import Any, BinaryIO

from pydantic import BaseModel, Field

from vitrail import disk
from vitrail.context import Context
from vitrail.lists import AmbiguousColumnError, ListReading, cells, read_list
from vitrail.lists.table import until_damage
from vitrail.net.download import download_into
from vitrail.redaction import source_name

MAX_BYTES = 32 * 2**20

_SECONDS = 20
_RECORDS = 5


class ListPreview(BaseModel):
    columns: list[str]
    url_columns: list[str] = Field(description="Those that hold URLs.")
    chosen: list[str] = Field(description="Those of them that a crawl takes if no `column` is given.")
    left_out: list[str] = Field(description="The others of them that seem to hold images.")
    ambiguous: bool = Field(description="The chosen are equally likely, so a crawl must be given `column`.")
    records: list[dict[str, Any]] = Field(description="The first few, by column.")


def preview_file(file: BinaryIO, name: str, encoding: str | None) -> ListPreview:
    def read(column: str | None) -> ListReading:
        file.seek(0)
        return read_list(file, name=name, column=column, encoding=encoding)

    try:
        reading, tied = read(None), []
    except AmbiguousColumnError as error:
        reading, tied = read(error.candidates[0]), error.candidates
    taken = [column for column in reading.columns if column == reading.column]
    if not taken and reading.column:
        taken = reading.column.split(",")
        reading = read(taken[0])  # The other columns then come as metadata.
    holders = {*taken, *tied, *reading.candidates}
    firsts = (next(rows) for _, rows in groupby(until_damage(reading.rows), lambda row: row.line))
    records = [row.metadata | dict.fromkeys(taken[:1], row.text) for row in islice(firsts, _RECORDS)]
    url_columns, chosen = [column for column in reading.columns if column in holders], tied or taken
    return ListPreview(
        columns=reading.columns,
        url_columns=url_columns,
        chosen=chosen,
        left_out=[name for name in url_columns if name not in chosen and _shows_images(records, name)],
        ambiguous=bool(tied),
        records=records,
    )


def _shows_images(records: list[dict[str, Any]], column: str) -> bool:
    urls = [url for record in records for url in cells.urls_in(str(record.get(column, "")))]
    return not urls or any(cells.has_image_suffix(url) or cells.hints_at_image(url) for url in urls)


def preview_remote(context: Context, url: str, encoding: str | None) -> ListPreview:
    with disk.temporary_file() as file:
        download_into(file, url, context.settings, limit=MAX_BYTES, seconds=_SECONDS)
        return preview_file(file, source_name(url), encoding)
