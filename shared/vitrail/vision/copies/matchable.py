"""One image, made ready for matching and judging."""

import builtins
import hashlib
import math
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from vitrail.vision.copies import appearance
from vitrail.vision.copies.keypoints import Keypoints, find_keypoints
from vitrail.vision.copies.signature import SIDE, cell_means, content_box, to_gray
from vitrail.vision.copies.small_print import has_small_print
from vitrail.vision.decode import THUMBNAIL_PIXELS, Picture, Pixels, resize, thumbnail_picture
from vitrail.vision.decode.formats import RAW_FORMATS, may_have_frames

_DRAWN = 0.55  # The share of an image that is flat.


class Original(Protocol):
    """What is known of the file that a thumbnail stands for. A stored image's row is one."""

    @property
    def width(self) -> int: ...
    @property
    def height(self) -> int: ...
    @property
    def bytes(self) -> int: ...
    @property
    def format(self) -> str: ...
    @property
    def frames(self) -> int | None: ...
    @property
    def digest(self) -> builtins.bytes: ...
    @property
    def standard_bytes(self) -> int | None: ...
    @property
    def fine_detail(self) -> float | None: ...


class FileFacts(NamedTuple):
    """An `Original` for an image that is not stored."""

    width: int
    height: int
    bytes: int = 0
    format: str = ""
    frames: int | None = 1
    digest: builtins.bytes = b""
    standard_bytes: int | None = None
    fine_detail: float | None = None

    @classmethod
    def of(cls, picture: Picture, content: builtins.bytes = b"") -> "FileFacts":
        """`content` is the file that the picture was decoded from."""
        digest = content and hashlib.sha256(content).digest()
        size = picture.width, picture.height, len(content)
        return cls(*size, picture.format, picture.frames, digest, picture.standard_bytes, picture.fine_detail)


class Matchable:
    """An image made ready for matching. Keep it to match again: each part is computed once, when needed."""

    def __init__(self, image: Pixels | Picture, original: Original | None = None) -> None:
        """Without `original`, nothing is known of the file but what `image` says."""
        self.picture = (
            image if isinstance(image, Picture) else Picture(image, image.shape[1], image.shape[0], "raw")
        )
        self.original = original or FileFacts.of(self.picture)
        rgb = self.picture.rgb
        self.rgb = resize(rgb, THUMBNAIL_PIXELS) if rgb[..., 0].size > 1.05 * THUMBNAIL_PIXELS else rgb
        self.gray = to_gray(self.rgb)
        self.has_new_ground = False
        self._on_ground: dict[int, Matchable] = {}

    @classmethod
    def from_thumbnail(cls, thumbnail: bytes, original: Original | None = None) -> "Matchable":
        return cls(thumbnail_picture(thumbnail), original)

    def on(self, ground: int) -> "Matchable":
        """A transparent image with another gray level behind it."""
        if not self.is_transparent or ground == self.picture.ground:
            return self
        if ground not in self._on_ground:
            picture = replace(self.picture, rgb=self.picture.on(ground), ground=ground)
            self._on_ground[ground] = Matchable(picture, self.original)
            self._on_ground[ground].has_new_ground = True
        return self._on_ground[ground]

    @cached_property
    def nearly_plain(self) -> bool:
        """Whether it shows so little that looking like another image proves nothing."""
        return appearance.is_nearly_plain(self.rgb)

    @cached_property
    def flat_share(self) -> float:
        left, top, right, bottom = self.inside_border
        whole, inside = (
            appearance.flat_share(part) for part in (self.gray, self.gray[top:bottom, left:right])
        )
        return min(whole, inside)

    @property
    def reduction(self) -> float:
        """How many times wider than the thumbnail the file is."""
        return math.sqrt(self.original.width * self.original.height / self.gray.size)

    @property
    def aliasing(self) -> float:
        """From 0 to 1: how unequally the file's pixels count in the thumbnail. Only halving is exact."""
        halvings = math.log2(max(self.reduction, 1))
        size = np.array([self.original.height, self.original.width])
        # A JPEG is halved as it is decoded. Other files need sides that are exact multiples.
        if (
            self.original.format == "jpeg"
            or (size == np.multiply(self.gray.shape, 2 ** round(halvings))).all()
        ):
            return float(2 ** ((halvings + 0.01) % 1) - 1)
        return float((2 ** (halvings % 1) - 1) / 2 ** int(halvings))

    @property
    def is_drawn(self) -> bool:
        """Also true of a page, or of a smooth product on a plain ground."""
        return self.flat_share > _DRAWN

    @property
    def is_raw(self) -> bool:
        return self.original.format in RAW_FORMATS

    @property
    def is_transparent(self) -> bool:
        return self.picture.alpha is not None

    @property
    def may_have_frames(self) -> bool:
        """Whether the file may be an animation, or have more pages than the one that was kept."""
        file = self.original
        if file.frames is not None:
            return file.frames > 1
        return may_have_frames(file.format, file.bytes, file.width * file.height)

    @cached_property
    def has_small_print(self) -> bool:
        return has_small_print(self.rgb, self.gray, self.flat_share, self.reduction)

    @cached_property
    def shapes(self) -> int:
        return appearance.count_shapes(self.gray)

    @cached_property
    def sharpness(self) -> float:
        left, top, right, bottom = self.inside_border
        return appearance.sharpness(self.gray[top:bottom, left:right])

    @cached_property
    def plain_ground(self) -> NDArray[Any] | None:
        return appearance.plain_ground(self.rgb)

    @cached_property
    def has_one_hue(self) -> bool:
        return appearance.has_one_hue(self.rgb)

    @cached_property
    def is_tinted(self) -> bool:
        return appearance.is_tinted(self.rgb)

    @cached_property
    def inside_border(self) -> tuple[int, int, int, int]:
        return appearance.inside_border(self.rgb)

    @cached_property
    def quality(self) -> tuple[float, ...]:
        """Sorts versions of a picture, the best last. It sees one image alone, so a verdict overrules it."""
        left, top, right, bottom = self.inside_border
        pixels = (right - left) * (bottom - top) * self.reduction**2
        return self.is_raw, self.is_transparent, pixels, self.original.bytes

    @cached_property
    def keypoints(self) -> Keypoints:
        return find_keypoints(self.gray)

    @cached_property
    def mirrored_keypoints(self) -> Keypoints:
        return find_keypoints(self.gray[:, ::-1].copy())

    @cached_property
    def content(self) -> tuple[int, int, int, int]:
        return content_box(self.gray)

    @cached_property
    def content_cells(self) -> NDArray[np.float32]:
        """The content at a signature's size, as a unit vector with no mean."""
        cells = cell_means(self.gray, self.content, SIDE)
        cells -= cells.mean()
        return cells / np.float32(np.linalg.norm(cells) + 1e-3)

    @cached_property
    def content_views(self) -> NDArray[np.float32]:
        """`content_cells` in a row for each quarter turn, plain and then mirrored."""
        turned = [np.rot90(self.content_cells, turns) for turns in range(4)]
        return np.array([cells[:, ::step] for cells in turned for step in (1, -1)]).reshape(8, -1)
