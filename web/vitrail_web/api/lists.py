"""Lists, before they become crawls."""

from typing import BinaryIO, cast

from pydantic import BaseModel, Field

from vitrail.crawls import preview
from vitrail.errors import InputError
from vitrail.fields import Name, Text
from vitrail.settings import Settings
from vitrail_web.current import current_context
from vitrail_web.plumbing import ApiBlueprint, Upload
from vitrail_web.plumbing.bodies import MIB, BodyLimit

blueprint = ApiBlueprint("lists", __name__)


class PreviewRequest(BaseModel):
    file: Upload | None = Field(None, description="A list of up to 32 MiB, or the start of one in text.")
    list_url: Text | None = Field(None, description="Where to download a list of up to 32 MiB.")
    encoding: Name | None = Field(None, description="Such as cp1252. Detected if not given.")


def _preview_body(settings: Settings) -> BodyLimit:
    return BodyLimit(preview.MAX_BYTES + MIB, MIB)


@blueprint.operation("POST", "/lists/preview", limit=_preview_body)
def preview_list(fields: PreviewRequest) -> preview.ListPreview:
    """A list's columns and first records. Nothing is stored, and no image is fetched."""
    if fields.file is not None and fields.list_url is None:
        file = cast(BinaryIO, fields.file.stream)
        return preview.preview_file(file, fields.file.filename or "list", fields.encoding)
    if fields.list_url is not None and fields.file is None:
        return preview.preview_remote(current_context(), fields.list_url, fields.encoding)
    raise InputError("no_list", "Give either a file or a list_url.")
