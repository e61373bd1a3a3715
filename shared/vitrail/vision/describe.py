"""Everything that the index keeps of an image. Indexing and searching both come through here."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from vitrail.flags import Flag, Scores, flags_of
from vitrail.vision import quality
from vitrail.vision.copies.copy_key import copy_key
from vitrail.vision.copies.signature import make_signature, to_gray
from vitrail.vision.decode import ImageSource, Picture, decode, fine_detail, png_pixels, thumbnail_of
from vitrail.vision.key import KEY_VERSION, Key
from vitrail.vision.key.features import features
from vitrail.vision.key.projection import search_key
from vitrail.vision.tree.coefficients import Coefficients
from vitrail.vision.tree.decomposition import decompose


@dataclass(frozen=True, eq=False)
class Description:
    """An image's keys, coefficients and JPEG thumbnail, with the size and format of its original.

    The larger the inner product of two `key`s, the more alike the images; an image scores 1 with itself.
    """

    key: Key
    copy_key: NDArray[np.float32]
    signature: bytes
    coefficients: Coefficients
    thumbnail: bytes
    width: int
    height: int
    format: str
    flag_scores: Scores
    """Of every flag but `placeholder`, which only a crawl can tell."""
    version: int = KEY_VERSION
    frames: int = 1
    standard_bytes: int | None = None
    fine_detail: float | None = None

    @property
    def flags(self) -> list[Flag]:
        return flags_of(self.flag_scores)


def describe(image: ImageSource | Picture) -> Description:
    """Describe a path, bytes, a PIL image, or a Picture decoded at thumbnail size."""
    picture = image if isinstance(image, Picture) else decode(image)
    tree = decompose(picture)
    vector = features(tree)
    key = search_key(vector)
    gray = to_gray(picture.rgb)
    signature, thumbnail = make_signature(picture.rgb, gray), thumbnail_of(picture)
    scores = quality.scores(picture.rgb, gray, signature, thumbnail)
    return Description(
        key=key,
        copy_key=copy_key(vector, picture.rgb, gray),
        signature=signature,
        coefficients=tree.coefficients,
        thumbnail=thumbnail,
        width=picture.width,
        height=picture.height,
        format=picture.format,
        flag_scores=scores | quality.size_scores(picture.width, picture.height),
        frames=picture.frames,
        standard_bytes=picture.standard_bytes,
        fine_detail=picture.fine_detail,
    )


def warm_up() -> None:
    """Compile or load every kernel and map, so that the first real image does not wait for them."""
    png_pixels.warm_up()
    fine_detail.warm_up()
    noise = np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)
    describe(Picture(noise, 64, 64, "raw"))
