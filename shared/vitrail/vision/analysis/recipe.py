"""The settings file: how to crop, decompose and measure, tuned once and applied to many images."""

import json
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, Field, StringConstraints, field_validator

from vitrail.errors import InputError, TooLargeError
from vitrail.vision.decode import THUMBNAIL_PIXELS, WHOLE, Box, ImageSource, Picture, decode
from vitrail.vision.decode.boxes import check_box
from vitrail.vision.tree.decomposition import Tree, decompose
from vitrail.vision.tree.options import Options, Share

MAX_FILE_BYTES = 64 * 1024


def _letters(unit: str) -> str:
    # Not a pattern: the tools that read the OpenAPI document have no common syntax for "any letter".
    if not unit.isalpha():
        raise ValueError("must be made of letters")
    return unit


Unit = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=12), AfterValidator(_letters)
]


class Recipe(Options):
    """The options of a decomposition, a crop, and the real size of a pixel. A settings file holds one."""

    crop: tuple[Share, Share, Share, Share] | None = Field(
        default=None, description="The part to analyze: left, top, right and bottom in fractions of the image"
    )
    pixel_size: Annotated[float, Field(ge=1e-15, le=1e15)] | None = Field(
        default=None, description="The side of one pixel of the original image, in `unit`"
    )
    unit: Unit = Field(default="µm", description="The name of the unit of `pixel_size`")

    @field_validator("crop")
    @classmethod
    def _not_empty(cls, crop: Box | None) -> Box | None:
        return crop and check_box(crop)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """Read a settings file. What it leaves out keeps its default."""
        try:
            with Path(path).open("rb") as file:
                return cls.parse(file.read(MAX_FILE_BYTES + 1))
        except OSError as error:
            raise InputError("unreadable_file", f"Cannot read {path}: {error.strerror}.") from error
        except InputError as error:
            raise type(error)(error.code, f"{path}: {error}") from None

    @classmethod
    def parse(cls, content: bytes) -> Self:
        """Read the content of a settings file."""
        if len(content) > MAX_FILE_BYTES:
            raise TooLargeError("bad_settings", f"A settings file has at most {MAX_FILE_BYTES // 1024} kB.")
        try:
            values = json.loads(content)
        except (ValueError, RecursionError) as error:
            raise InputError("bad_settings", f"This is not a settings file in JSON ({error}).") from None
        if not isinstance(values, dict):
            raise InputError("bad_settings", 'A settings file is one JSON object, like {"grid_step": 2}.')
        return cls().changed(values)

    def content(self) -> bytes:
        """A settings file with every setting, so that it means the same if a default changes."""
        return f"{self.model_dump_json(indent=2)}\n".encode()

    def save(self, path: str | PathLike[str]) -> None:
        Path(path).write_bytes(self.content())

    def changed(self, changes: Mapping[str, object]) -> Self:
        for name in sorted(changes.keys() - type(self).model_fields.keys()):
            known = ", ".join(type(self).model_fields)
            raise InputError("bad_options", f"There is no setting {name[:60]!r}. The settings are: {known}.")
        return self.of(**self.model_dump() | dict(changes))

    def picture(self, image: ImageSource) -> Picture:
        """Decode the cropped image. The crop comes before shrinking, so a small one keeps its detail."""
        pixels = self.working_pixels and max(self.working_pixels, THUMBNAIL_PIXELS)
        return decode(image, pixels=pixels, box=self.crop)

    def cropped_size(self, picture: Picture) -> tuple[int, int]:
        """The width and height of the crop, in pixels of the original."""
        left, top, right, bottom = self.crop or WHOLE
        return (
            max(1, round(right * picture.width) - round(left * picture.width)),
            max(1, round(bottom * picture.height) - round(top * picture.height)),
        )

    def decompose(self, image: ImageSource) -> Tree:
        return decompose(self.picture(image), self)
